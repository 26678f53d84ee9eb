"""The console's `Project`, which outlives what the user's code does when it is imported."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock

from scrapy import Spider
from scrapy.settings import Settings

from crawler.api import Project
from crawler.config.catalog import Catalog
from crawler.errors import InputError
from crawler.runs.site_files import catalog_of
from crawler.spiderloader import SiteLoader
from crawler.spiders.own.folder import forget_imports
from crawler.supervisor.calls import Call, CallError
from crawler.supervisor.processes import Start
from crawler.supervisor.rounds import LISTING_SECONDS
from crawler.supervisor.user_code import HOOKS, SPIDERS, without_user_code


class ServedProject(Project):
    """After each edit of hooks.py or a spider, another process imports it first.

    What hangs or crashes there is named in the `settings`, and so left out by all who share them.
    """

    def __init__(self, settings: Settings) -> None:
        # No request waits for a destination: the timetable's rounds deliver.
        super().__init__(settings=settings, deliver_edits=False)
        self._versions: dict[str, dict[Path, int]] = {HOOKS: {}, SPIDERS: {}}
        self._trying = Lock()

    def catalog(self) -> Catalog:
        self._try_edits(HOOKS, "hooks.py")
        return super().catalog()

    def spiders(self) -> Mapping[str, type[Spider] | str]:
        self._try_edits(SPIDERS, "spiders/**/*.py")
        return super().spiders()

    def _try_edits(self, part: str, pattern: str) -> None:
        with self._trying:
            version = _edit_times(Path(self.settings["CRAWLER_SITES"]), pattern)
            if version == self._versions[part]:
                return
            left_out = set(self.settings.getlist("CRAWLER_NOT_IMPORTED")) - {part}
            only_this = without_user_code(self.settings, [each for each in self._versions if each != part])
            try:
                Call.once(Start.FORK_SERVER, _import_user_code, only_this).result(LISTING_SECONDS)
            except CallError:
                left_out.add(part)
            self.settings.set("CRAWLER_NOT_IMPORTED", sorted(left_out), priority="cmdline")
            self._versions[part] = version
            forget_imports()


def _edit_times(folder: Path, pattern: str) -> dict[Path, int]:
    times = {}
    for file in folder.glob(pattern):
        with suppress(OSError):
            times[file] = file.stat().st_mtime_ns
    return times


def _import_user_code(settings: Settings) -> None:
    SiteLoader(settings)
    with suppress(InputError):
        _ = catalog_of(settings).hooks
