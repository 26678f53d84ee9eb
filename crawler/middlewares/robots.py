"""robots.txt as RFC 9309 has it, and Crawl-delay."""

import asyncio
import logging
import re
from dataclasses import dataclass, field
from time import monotonic

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawler import urls
from crawler.downloader.engine import downloader_of
from crawler.downloader.errors import LeftOut, TransientError
from crawler.downloader.pace import LONGEST_WAIT
from crawler.errors import PageError
from crawler.meta import DONT_OBEY_ROBOTSTXT, IS_LOGIN, IS_ROBOTS
from crawler.middlewares import SiteMiddleware, side_request, stock

_KEPT_SECONDS = 86_400
_FAILURE_KEPT_SECONDS = 60
_MOST_BYTES = 512 * 1024
_OWN_TOKEN = "Sitewright"
_OURS = "this-robot"
_PRODUCT = re.compile(r"(?:.*\bcompatible;\s*|(?!Mozilla/|browser$))([^/;()+]*[^/;()+\s])")
_GROUP_NAME = re.compile(r"(?<![^\r\n])([ \t]*user-agent[ \t]*:[ \t]*)([^\s#/*(][^\r\n#/*(]*)[^\r\n]*", re.I)

logger = logging.getLogger(__name__)


def product_token(agent: str) -> str:
    """`Acme` of `Acme/1.0 (+https://acme.example/bot)` or `Mozilla/5.0 (compatible; Acme/1.0)`. A browser has ours."""
    found = _PRODUCT.match(agent.strip())
    return found[1] if found else _OWN_TOKEN


def parse_rules(text: str, token: str) -> Protego:
    """Our groups are renamed to _OURS, since Protego would take a group `site` for `Sitewright`."""
    names = {token.lower(), token.lower().split()[0]}

    def rename(line: re.Match[str]) -> str:
        return line[1] + (_OURS if line[2].strip().lower() in names else "another-robot")

    return Protego.parse(_GROUP_NAME.sub(rename, text))


@dataclass
class _Verdict:
    rules: Protego | None = None
    failure: str | None = None
    """Why no page of the host may be fetched."""
    made: float = field(default_factory=monotonic)

    def is_old(self) -> bool:
        return monotonic() - self.made > (_FAILURE_KEPT_SECONDS if self.failure else _KEPT_SECONDS)


class RobotsMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.site.http.robots or stock.ROBOTS in stock.turned_off(crawler.settings):
            raise NotConfigured
        agents = self.site.http.user_agent or [crawler.settings["USER_AGENT"]]
        agent = crawler.settings["ROBOTSTXT_USER_AGENT"] or (agents[0] if len(agents) == 1 else _OWN_TOKEN)
        self._token = product_token(agent)
        self._verdicts: dict[str, asyncio.Task[_Verdict]] = {}

    async def process_request(self, request: Request) -> None:
        if request.meta.get(IS_ROBOTS) or request.meta.get(IS_LOGIN) or request.meta.get(DONT_OBEY_ROBOTSTXT):
            return
        origin = urls.origin(request.url)
        verdict = self._verdicts.get(origin)
        if verdict is None or (verdict.done() and verdict.result().is_old()):
            verdict = self._verdicts[origin] = asyncio.create_task(self._fetch(origin, request))
            verdict.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._check(request, verdict.result() if verdict.done() else await asyncio.shield(verdict))

    def sitemaps_of(self, origin: str) -> list[str] | None:
        """Those that its robots.txt names. None if that has not been read."""
        verdict = self._verdicts.get(origin)
        if verdict is None or not verdict.done():
            return None
        rules = verdict.result().rules
        return [url for named in (rules.sitemaps if rules else ()) if (url := urls.resolve(f"{origin}/", named))]

    def _check(self, request: Request, verdict: _Verdict) -> None:
        if verdict.failure:
            raise PageError(verdict.failure)
        if verdict.rules and not verdict.rules.can_fetch(request.url, _OURS):
            raise LeftOut("robots.txt forbids it")

    async def _fetch(self, origin: str, cause: Request) -> _Verdict:
        try:
            request = side_request(f"{origin}/robots.txt", cause, meta={IS_ROBOTS: True})
            response = await self.crawler.engine.download_async(request)
        except TransientError as error:
            return _Verdict(failure=f"{error}, on asking for robots.txt")
        except (PageError, LeftOut):  # one that leads nowhere is as good as none, and the page will fare as it may
            return _Verdict()
        if response.status >= 500 or response.status == 429:
            return _Verdict(failure=f"robots.txt answers HTTP {response.status}, which forbids all until it is back")
        if response.status >= 300:
            return _Verdict()
        text = response.body[:_MOST_BYTES].decode("utf-8-sig", errors="replace")
        rules = parse_rules(text, self._token)
        delay = rules.crawl_delay(_OURS) or 0
        if delay > LONGEST_WAIT:
            return _Verdict(
                failure=f"robots.txt asks for a Crawl-delay of {delay:g} s, and the limit is {LONGEST_WAIT}"
            )
        pace = downloader_of(self.crawler).pace(urls.host(origin + "/"))
        pace.is_delay_asked_for |= delay > 0
        if delay > pace.least_delay:
            logger.info("%s asks for %g s between requests", origin, delay)
            pace.least_delay = delay
        return _Verdict(rules)
