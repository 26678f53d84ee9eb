"""The sites that there are now: whether each loads, and when it is to run.

Loading 200 site files takes seconds, so what was found is kept in the store until a file changes.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from crawler.config.catalog import Catalog, SiteFile
from crawler.errors import InputError, StoreError
from crawler.items import Values, digest
from crawler.runs.records import RUN
from crawler.runs.site_files import stored_name
from crawler.store import Store

if TYPE_CHECKING:
    from crawler.config.load import LoadedSite
    from crawler.config.site import Site

SITE_FACTS = "site_facts"
LOAD_ERROR = "load_error"
SPIDER = "spider"
ORIGIN = "origin"


@dataclass(frozen=True)
class KnownSite:
    name: str
    """The name under which its results are stored."""
    reference: str
    """What commands call it: the name of its file or spider."""
    schedule: str | None = None
    timezone: str = "UTC"
    error: str = ""
    """Why it does not load."""
    has_addresses: bool = False
    """Whether it has `notify` or `announce`."""
    is_spider: bool = False
    is_foreign: bool = False
    """Its name alone does not run it: another project's spider, or a site that was given by path or `-a name`."""
    is_bundled: bool = False
    crawl_error: str = field(default="", compare=False)
    """Why its last crawl could not begin although its file is sound here, as when cron lacks a variable."""
    retry: Sequence[float] = field(default=(), compare=False)
    """The seconds before each retry."""


def known_sites(store: Store, catalog: Catalog, spiders: Mapping[str, Any] | None = None) -> list[KnownSite]:
    """Site files, the bundled ones too, and the user's own spiders: by name, a class or why it does not import."""
    spiders = spiders or {}
    files = _SiteFiles(store, catalog)
    sites = [files.read(name) for name in catalog.names() if name not in spiders]
    files.save()
    sites += [_of_spider(name, spider) for name, spider in spiders.items()]
    names = {site.name for site in sites}
    sites += [
        KnownSite(name, name, record.get("schedule"), record.get("timezone") or "UTC", is_spider=True, is_foreign=True)
        for record in store.records(SPIDER)
        if record.get("is_foreign") and (name := record["site"]) not in names
    ]
    names = {site.name for site in sites}
    elsewhere = {record["site"] for record in store.records(ORIGIN) if _may_still_exist(record, catalog)}
    sites += [KnownSite(name, name, is_foreign=True) for name in elsewhere - names]
    return sorted(sites, key=lambda site: site.name)


def known_site(
    store: Store, catalog: Catalog, reference: str, spiders: Mapping[str, Any] | None = None
) -> KnownSite | None:
    """One site, by name or path. None where there is no such file or spider."""
    if spiders and reference in spiders:
        return _of_spider(reference, spiders[reference])
    with suppress(InputError):
        catalog.find(reference)
        return _SiteFiles(store, catalog).read(reference)
    return next((site for site in known_sites(store, catalog) if reference in (site.name, site.reference)), None)


def note_origin(store: Store, catalog: Catalog, loaded: "LoadedSite") -> None:
    """A site that the catalog does not list under its name is not retired while the file that it came from exists."""
    file = loaded.file
    name = loaded.site.name
    is_listed = file.label.startswith("store:")
    with suppress(InputError):
        is_listed = is_listed or os.path.abspath(catalog.find(file.name).label) == os.path.abspath(file.label)
    if not is_listed or loaded.document.place(("name",))[0] == "-a name":
        path = os.path.abspath(file.label) if os.path.isfile(file.label) else ""
        store.put_record(ORIGIN, name, "", {"site": name, "path": path})
    elif store.records(ORIGIN, name):
        store.delete_record(ORIGIN, name, "")


def note_deployed(store: Store, site: str) -> None:
    """Its file or spider is in a Scrapyd egg, which a shell on the server cannot see."""
    store.put_record(ORIGIN, site, "deployed", {"site": site, "is_deployed": True})


def _may_still_exist(origin: Values, catalog: Catalog) -> bool:
    """Only where there is a sites folder can one tell that a deployed site has left it."""
    if origin.get("is_deployed"):
        return not catalog.folder.is_dir()
    return not origin["path"] or os.path.isfile(origin["path"])


def note_load_error(store: Store, site: str, catalog: Catalog, file: SiteFile, error: str) -> None:
    """It stands until the file is edited, a crawl of the site begins, or its cause is seen to be gone."""
    noted = {"file": digest(file.name, file.text), "error": error, "is_in_files": _has_faulty_files(file, catalog)}
    store.put_record(LOAD_ERROR, site, "", noted)


def _has_faulty_files(file: SiteFile, catalog: Catalog) -> bool:
    """Whether a URL list or the like is missing or wrong. Unlike a missing variable, any shell can see that."""
    from crawler.config.load import load_site
    from crawler.queue.starts import check_start_files

    try:
        if not load_site(file, catalog, complete=False).unset:
            check_start_files(load_site(file, catalog))
    except InputError:
        return True
    return False


def clear_load_error(store: Store, site: str) -> None:
    if store.records(LOAD_ERROR, site):
        store.delete_record(LOAD_ERROR, site, "")


def _of_spider(name: str, spider: Any) -> KnownSite:
    if isinstance(spider, str):
        return KnownSite(name, name, error=spider, is_spider=True)
    from pydantic import ValidationError

    from crawler.config.site import Site

    given = {key: value for key in ("schedule", "timezone") if (value := getattr(spider, key, None))}
    if isinstance(retry := getattr(spider, "retry", None), list | tuple) or retry is False:
        given["retry"] = retry
    try:
        site = Site.model_validate({key: value for key, value in given.items() if not callable(value)})
    except ValidationError as invalid:
        first = invalid.errors()[0]
        return KnownSite(name, name, error=f"the spider {name}: {first['loc'][0]}: {first['msg']}", is_spider=True)
    has_addresses = any(getattr(spider, key, None) for key in ("notify", "announce"))
    return KnownSite(
        name, name, site.schedule, site.timezone, has_addresses=has_addresses, is_spider=True, retry=site.retry
    )


def _of_site(site: "Site", reference: str) -> KnownSite:
    has_addresses = bool(site.notify or site.announce)
    return KnownSite(site.name, reference, site.schedule, site.timezone, "", has_addresses, retry=list(site.retry))


class _SiteFiles:
    def __init__(self, store: Store, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        self._kept: Values = next(iter(store.records(SITE_FACTS, "")), {})
        self._found: Values = {}
        self._load_errors = {record["file"]: record for record in store.records(LOAD_ERROR)}
        hooks = catalog.folder / "hooks.py"
        self._common = digest(
            _release(), [each.name for each in fields(KnownSite)], hooks.read_bytes().hex() if hooks.is_file() else ""
        )

    def read(self, reference: str) -> KnownSite:
        if self._catalog.is_bundled(reference):
            return KnownSite(reference, reference, is_bundled=True)
        try:
            file = self._catalog.find(reference)
        except InputError as error:
            return KnownSite(reference, reference, error=str(error))
        try:
            kept = self._kept.get(reference)
            is_current = kept and kept["fingerprint"] == self._fingerprint(file, kept["bases"])
        except InputError:
            is_current = False
        try:
            self._found[reference] = kept if is_current else self._load(file, reference)
        except InputError as error:
            return KnownSite(stored_name(reference, self._catalog, self._store), reference, error=str(error))
        return KnownSite(**self._found[reference]["site"] | {"crawl_error": self._crawl_error(file)})

    def _crawl_error(self, file: SiteFile) -> str:
        noted = self._load_errors.get(digest(file.name, file.text))
        if noted is None or (noted.get("is_in_files") and not _has_faulty_files(file, self._catalog)):
            return ""
        return str(noted["error"])

    def save(self) -> None:
        """A store that holds no run stays empty, and one that cannot be written costs only time."""
        with suppress(StoreError):
            if self._found != self._kept and self._store.latest_records(RUN):
                self._store.put_record(SITE_FACTS, "", "", self._found)

    def _load(self, file: SiteFile, reference: str) -> Values:
        from crawler.config.document import parse
        from crawler.config.load import load_site

        site = load_site(file, self._catalog, complete=False).site
        bases = []
        last = file
        while site.extends and (base := parse(last.text, last.label).value.get("extends")) is not None:
            bases.append(str(base))
            last = self._catalog.find(str(base), beside=last)
        return {
            "fingerprint": self._fingerprint(file, bases),
            "bases": bases,
            "site": asdict(_of_site(site, reference)),
        }

    def _fingerprint(self, file: SiteFile, bases: list[str]) -> str:
        texts = [file.text]
        for base in bases:
            file = self._catalog.find(base, beside=file)
            texts.append(file.text)
        return digest(self._common, texts)


@cache
def _release() -> str:
    with suppress(ImportError):  # a Scrapyd egg is not installed
        return version("sitewright")
    return ""
