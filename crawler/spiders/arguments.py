"""A site's name and `-a` arguments become all that its spider needs."""

from collections.abc import Mapping
from dataclasses import dataclass

from scrapy.settings import BaseSettings

from crawler.browser.chromium import check_browser
from crawler.config.catalog import SiteFile
from crawler.config.load import LoadedSite, load_site
from crawler.errors import InputError
from crawler.queue.starts import check_start_files
from crawler.runs.site_files import catalog_of
from crawler.spiders.scrapy_settings import with_settings
from crawler.spiders.wiring import user_checks

ANY_SITE = "site"
"""The spider that takes its site as an argument."""
MOST_WORKERS = 64
_NOT_KEYS = ("fresh", "workers", "site", "_job", "_version", "_run", "_retry")
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class SiteJob:
    loaded: LoadedSite
    fresh: bool | None
    """Whether to begin a new run rather than resume one. None leaves it to the run's age."""
    workers: int
    run_id: str | None
    """For a worker that another started, the run to join."""
    read_since: int | None = None
    """For a retry: see `Plan.read_since`."""

    @property
    def is_first_worker(self) -> bool:
        return self.run_id is None


def overrides_in(arguments: Mapping[str, str]) -> dict[str, str]:
    """The arguments that are keys of the site file."""
    return {key: value for key, value in arguments.items() if key not in _NOT_KEYS}


def read_arguments(settings: BaseSettings, source: str | SiteFile, arguments: Mapping[str, str]) -> SiteJob:
    """Raises InputError. Sends no request, and writes nothing."""
    if source == ANY_SITE and not (source := arguments.get("site", "")):
        raise InputError("say which site: scrapy crawl site -a site=NAME")
    if (fresh := arguments.get("fresh")) is not None and fresh.lower() not in _SWITCHES:
        raise InputError(f"-a fresh: '{fresh}' is neither true nor false")
    workers = arguments.get("workers", "1")
    if not workers.isdecimal() or not 1 <= int(workers) <= MOST_WORKERS:
        raise InputError(f"-a workers: '{workers}' is not a number from 1 to {MOST_WORKERS}")
    loaded = with_settings(load_site(source, catalog_of(settings), overrides_in(arguments)), settings)
    check_start_files(loaded)
    check_browser(loaded, settings)
    user_checks(settings)  # here, one that does not import is a failed start, of which the user is told
    is_fresh = None if fresh is None else _SWITCHES[fresh.lower()]
    read_since = int(arguments["_retry"]) if arguments.get("_retry", "").isdecimal() else None
    return SiteJob(loaded, is_fresh, int(workers), arguments.get("_run"), read_since)
