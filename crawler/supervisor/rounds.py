"""What the supervisor does beside its crawls. Each round has a process, as it may wait, or import the user's code."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from http.client import HTTPException
from time import monotonic
from urllib.parse import urlsplit

from scrapy.settings import Settings

from crawler.errors import InputError, PageError, StoreError
from crawler.logs import printable
from crawler.runs.known_sites import KnownSite, clear_load_error, known_site, known_sites
from crawler.runs.site_files import catalog_of
from crawler.spiderloader import SiteLoader
from crawler.store import open_store
from crawler.supervisor.calls import Call, CallError
from crawler.supervisor.processes import Start
from crawler.supervisor.user_code import HOOKS, SPIDERS, without_user_code

ROUND_SECONDS = 60
LISTING_SECONDS = 60
_HEARTBEAT_SECONDS = 10
_LONGEST_ROUND_SECONDS = 3600

Round = Callable[[Settings], None]


class Rounds:
    """Starts rounds, and never waits for one unless it is asked to. None is under way twice at once."""

    def __init__(self, settings: Settings, start: Start) -> None:
        self._settings = settings
        self._start = start
        self._calls: dict[Round, tuple[Call, float]] = {}

    def begin(self, work: Round) -> None:
        if work in self._calls:
            call, began = self._calls[work]
            if not call.has_answered and monotonic() - began < _LONGEST_ROUND_SECONDS:
                return
            self.finish(work)
        self._calls[work] = (Call.once(self._start, work, self._settings), monotonic())

    def finish(self, work: Round) -> None:
        if work in self._calls:
            call, began = self._calls.pop(work)
            try:
                call.result(max(0.1, began + _LONGEST_ROUND_SECONDS - monotonic()))
            except (InputError, PageError, StoreError) as error:
                print(f"{work.__name__}: {error}", file=sys.stderr)

    def run(self, work: Round) -> None:
        """A whole round that begins now."""
        self.finish(work)
        self.begin(work)
        self.finish(work)

    def close(self) -> None:
        while self._calls:
            _, (call, _) = self._calls.popitem()
            call.stop()


def list_sites(settings: Settings, start: Start, references: Sequence[str]) -> tuple[list[KnownSite], Settings]:
    """Those named, or all the user's. Where importing the user's code hangs or crashes, it does without that code.

    It also gives the settings under which that worked, for the crawls and rounds that follow.
    """
    for left_out in ((), (SPIDERS,), (HOOKS,)):
        trying = without_user_code(settings, left_out)
        with suppress(CallError):
            return Call.once(start, _list_sites, trying, references).result(LISTING_SECONDS), trying
    trying = without_user_code(settings)
    return Call.once(start, _list_sites, trying, references).result(), trying


def _list_sites(settings: Settings, references: Sequence[str]) -> list[KnownSite]:
    catalog = catalog_of(settings)
    spiders = SiteLoader(settings).own_spiders()
    with open_store(settings["CRAWLER_STORE"], create=False) as store:
        if references:
            named = dict.fromkeys(references)
            sites = [known_site(store, catalog, each, spiders) or KnownSite(each, each) for each in named]
        else:
            sites = [site for site in known_sites(store, catalog, spiders) if not (site.is_bundled or site.is_foreign)]
    return forget_failed_starts(settings, sites)


def forget_failed_starts(settings: Settings, sites: list[KnownSite]) -> list[KnownSite]:
    """Those whose crawl could begin now, with this process's variables and files. Gives the sites as they then are."""
    if not any(site.crawl_error for site in sites):
        return sites
    from crawler.spiders.arguments import read_arguments

    def without_error(site: KnownSite) -> KnownSite:
        try:
            read_arguments(settings, site.reference, {})
        except InputError:
            return site
        with open_store(settings["CRAWLER_STORE"]) as store:
            clear_load_error(store, site.name)
        return replace(site, crawl_error="")

    return [without_error(site) if site.crawl_error else site for site in sites]


def failed_starts(settings: Settings) -> None:
    _list_sites(settings, ())


def may_have_alerts(settings: Settings, sites: Sequence[KnownSite]) -> bool:
    """A site that does not load may name addresses all the same."""
    return bool(settings["CRAWLER_NOTIFY"]) or any(site.has_addresses or site.error for site in sites)


def digest(settings: Settings) -> None:
    from crawler.alerts.digest import send_digest

    send_digest(settings, SiteLoader(settings).own_spiders())


def redelivery(settings: Settings) -> None:
    from crawler.supervisor.redelivery import redeliver

    redeliver(settings)


def heartbeat(settings: Settings) -> None:
    """The address is a credential at most services, so an error names only its host."""
    from urllib.request import Request, urlopen

    url = settings["CRAWLER_HEARTBEAT"]
    if not url.lower().startswith(("http://", "https://")):
        raise InputError("CRAWLER_HEARTBEAT is no http or https address")
    try:
        urlopen(Request(url, headers={"User-Agent": settings["USER_AGENT"]}), timeout=_HEARTBEAT_SECONDS).close()
    except (OSError, HTTPException, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, HTTPException | ValueError) else printable(str(error))
        raise PageError(f"{urlsplit(url).hostname} could not be asked: {cause}") from None
