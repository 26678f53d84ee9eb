"""Builds the egg that `scrapyd-deploy` sends: the package and your sites folder. The metadata is in pyproject.toml."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from setuptools import setup
from setuptools.command.bdist_egg import bdist_egg

if TYPE_CHECKING:
    from crawler.config.load import LoadedSite

SITES = Path(os.environ.get("CRAWLER_SITES") or "sites")
SITES_IN_EGG = Path("crawler", "deployed_sites")
SETTINGS_MODULE = "sitewright_egg"
SETTINGS = '''\
"""Scrapyd puts an egg last on the path, where a Sitewright installed on the server would hide it and its sites."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

from crawler.settings import *
'''


class EggWithSites(bdist_egg):
    def initialize_options(self) -> None:
        super().initialize_options()
        # Outside the checkout, so that an egg shares no file with an earlier build or a later wheel.
        self.scratch = tempfile.TemporaryDirectory()
        for command, option in (("build", "build_base"), ("egg_info", "egg_base")):
            self.distribution.get_option_dict(command)[option] = ("setup.py", tempfile.mkdtemp(dir=self.scratch.name))

    def run(self) -> None:
        with self.scratch:
            self.distribution.entry_points["scrapy"] = [f"settings = {SETTINGS_MODULE}"]
            contents = Path(self.bdist_dir)
            contents.mkdir(parents=True)
            (contents / f"{SETTINGS_MODULE}.py").write_text(SETTINGS)
            if SITES.is_dir():
                shutil.copytree(SITES, contents / SITES_IN_EGG, ignore=shutil.ignore_patterns(".*", "__pycache__"))
            elif os.environ.get("CRAWLER_SITES"):
                stop(f"CRAWLER_SITES: there is no folder {SITES}")
            super().run()
        egg = Path(self.egg_output).resolve()
        if problems := check_sites(egg):
            egg.unlink()
            stop("\n".join(problems).replace(str(egg / SITES_IN_EGG), str(SITES)))


def check_sites(egg: Path) -> list[str]:
    """Reads the site files from the egg, as a server will. Scrapyd itself would take a broken one without a word."""
    sys.path.insert(0, str(egg))
    from scrapy.utils.project import get_project_settings

    from crawler.config.catalog import DEFAULT_FOLDER, Catalog
    from crawler.config.load import load_site
    from crawler.errors import InputError, StoreError
    from crawler.loaders.reader import compile_site
    from crawler.runs.site_files import catalog_of
    from crawler.spiders.own.folder import spiders_in

    settings = get_project_settings()
    settings["CRAWLER_SITES"] = DEFAULT_FOLDER
    catalog, without_store = catalog_of(settings, patience=5), Catalog(DEFAULT_FOLDER)
    # A library that a spider imports may be installed on the servers only.
    problems = [why for why in spiders_in(without_store.folder).errors.values() if "ModuleNotFoundError" not in why]
    for name in without_store.names():
        try:
            if not without_store.is_bundled(name):
                loaded = load_site(name, catalog, complete=False)  # its ${VARIABLES} may be set on the servers only
                compile_site(loaded)
                check_files_came_along(loaded)
        except (InputError, StoreError) as error:
            problems.append(str(error))
    return list(dict.fromkeys(problems))


def check_files_came_along(loaded: "LoadedSite") -> None:
    for key, entries in ((["start"], loaded.site.start), (["http", "proxies"], loaded.site.http.proxies)):
        for index, entry in enumerate(entries):
            name = getattr(entry, "file", None)
            # A path that is absolute, or made from a variable, is the server's own.
            if name and not Path(name).expanduser().is_absolute() and name in str(loaded.document.value):
                loaded.input_file(name, *key, index, "file")


def stop(problems: str) -> NoReturn:
    message = f"{problems}\nNothing was deployed. Only what is in {SITES}/ goes into the egg."
    # scrapyd-deploy discards what a build prints, so the message goes to where its own do, or else to the terminal.
    if os.path.samestat(os.fstat(sys.stderr.fileno()), os.stat(os.devnull)):
        for path in (f"/proc/{os.getppid()}/fd/2", "/dev/tty"):
            with suppress(OSError), open(path, "a", encoding="utf-8") as shown:
                print(message, end="\n\n", file=shown)
                break
    sys.exit(message)


setup(cmdclass={"bdist_egg": EggWithSites})
