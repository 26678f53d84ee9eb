"""Saves a site file that was edited in the browser, unless it has changed since it was opened."""

import threading
from dataclasses import replace
from pathlib import Path

from crawler.authoring.saving import save_site_file
from crawler.config.catalog import SiteFile
from crawler.config.site import SITE_NAME
from crawler.console.masking import MaskedFile
from crawler.console.rendering import Visit
from crawler.console.workers import site_work
from crawler.errors import InputError
from crawler.export.whole_files import explaining_write_errors
from crawler.items import digest
from crawler.runs.mends import mends_of

_LONGEST_NAME = 100
_saving = threading.Lock()


class ChangedMeanwhileError(InputError):
    pass


def version_of(file: SiteFile) -> str:
    return digest(file.text)


def current_file(visit: Visit) -> SiteFile:
    known = visit.known_site()
    if known.is_spider or known.is_foreign:
        raise InputError(f"{known.name} has no site file in {visit.console.settings['CRAWLER_SITES']} or the store")
    return visit.project.catalog().find(known.reference)


def file_if_any(visit: Visit) -> SiteFile | None:
    """None where it has been deleted."""
    return current_file(visit) if visit.console.board.site(visit.store, visit.part("site")) else None


def edited(file: SiteFile, text: str, masked: MaskedFile) -> SiteFile:
    """With the text that a browser sent: the file's own line ends, and its credentials back in their places."""
    text = text.replace("\r\n", "\n").replace("\n", "\r\n" if "\r\n" in file.text else "\n")
    return replace(file, text=masked.unmask(text, file.label))


def new_file(visit: Visit, name: str, text: str) -> SiteFile:
    folder = Path(visit.console.settings["CRAWLER_SITES"])
    return SiteFile(name, str(folder / f"{name}.yaml"), text.replace("\r\n", "\n"), folder)


def check_unchanged(visit: Visit) -> SiteFile:
    if version_of(file := current_file(visit)) != visit.text("version"):
        raise ChangedMeanwhileError(f"{file.label} has changed since it was opened here, so nothing was saved")
    return file


def save(visit: Visit, file: SiteFile) -> None:
    with _saving:
        check_unchanged(visit)
        save_site_file(file, visit.store, visit.console.settings["CRAWLER_SITES"])
    if mends_of(visit.store, visit.site()[0]):
        visit.console.workers.run(site_work.drop_lapsed_mends, file)
    visit.console.board.forget()


def check_new_name(visit: Visit, name: str) -> None:
    if not SITE_NAME.fullmatch(name) or name.startswith("_") or len(name.encode()) > _LONGEST_NAME or name == "site":
        raise InputError(f"'{name}' cannot name a site; use letters, digits, '-', '_' and '.'")
    sites = [site for site in visit.project.sites() if not site.is_bundled]
    if name.casefold() in {each.casefold() for site in sites for each in (site.name, site.reference)}:
        raise InputError(f"there is a site '{name}' already; choose another name")
    if visit.store.item_totals(name):
        raise InputError(f"an earlier '{name}' has stored items; choose another name, or: scrapy sites forget {name}")


def create(visit: Visit, file: SiteFile) -> None:
    with _saving:
        check_new_name(visit, file.name)
        _write_new(visit, file)


def restore(visit: Visit, file: SiteFile) -> None:
    """Writes a deleted file again, into the sites folder. The items that are stored under its name are its own."""
    if not SITE_NAME.fullmatch(file.name):
        raise InputError(f"'{file.name}' cannot name a site")
    with _saving:
        _write_new(visit, new_file(visit, file.name, file.text))


def _write_new(visit: Visit, file: SiteFile) -> None:
    path = Path(file.label)
    with explaining_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as target:
            target.write(file.text.encode())
    visit.console.board.forget()


def saved_notice(visit: Visit, file: SiteFile) -> str:
    later = " If it is deployed on Scrapyd, deploy again for this to count." * visit.console.jobs.uses_scrapyd
    return f"Saved {file.label}.{later}"
