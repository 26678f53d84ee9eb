"""robots.txt as RFC 9309 has it, and Crawl-delay."""

import asyncio
import logging
import re
from collections.abc import Awaitable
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
from crawler.middlewares import SiteMiddleware, side_request

_KEPT_SECONDS = 86_400
_FAILURE_KEPT_SECONDS = 60
_MOST_BYTES = 512 * 1024
_BROWSER = re.compile(r"browser|Mozilla/5.0 \((?!compatible)")
_GROUP_NAME = re.compile(r"(?<![^\r\n])([ \t]*user-agent[ \t]*:[ \t]*)([^\s#/*][^\r\n#/*]*)[^\r\n]*", re.I)

logger = logging.getLogger(__name__)


def parse_rules(text: str, agent: str) -> Protego:
    """A group is ours by its whole name, less any version. Protego would take a group `site` for `Sitewright`."""

    def rename(line: re.Match[str]) -> str:
        name = line[2].strip()
        is_ours = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", agent, re.I)
        return line[1] + (name if is_ours else "another-robot")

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
        if not self.site.http.robots:
            raise NotConfigured
        agents = self.site.http.user_agent or [crawler.settings["USER_AGENT"]]
        is_a_robots = len(agents) == 1 and not _BROWSER.match(agents[0])
        own = agents[0].removeprefix("Mozilla/5.0") if is_a_robots else "Sitewright"
        self._agent: str = crawler.settings["ROBOTSTXT_USER_AGENT"] or own
        self._verdicts: dict[str, asyncio.Task[_Verdict]] = {}

    def process_request(self, request: Request) -> Awaitable[None] | None:
        if request.meta.get("is_robots") or request.meta.get("is_login") or request.meta.get("dont_obey_robotstxt"):
            return None
        origin = urls.origin(request.url)
        verdict = self._verdicts.get(origin)
        if verdict is None or (verdict.done() and verdict.result().is_old()):
            verdict = self._verdicts[origin] = asyncio.create_task(self._fetch(origin, request))
            verdict.add_done_callback(lambda done: done.cancelled() or done.exception())
        if not verdict.done():
            return self._check_later(request, verdict)
        self._check(request, verdict.result())
        return None

    async def _check_later(self, request: Request, verdict: asyncio.Task[_Verdict]) -> None:
        self._check(request, await asyncio.shield(verdict))

    def _check(self, request: Request, verdict: _Verdict) -> None:
        if verdict.failure:
            raise PageError(verdict.failure)
        if verdict.rules and not verdict.rules.can_fetch(request.url, self._agent):
            raise LeftOut("robots.txt forbids it")

    async def _fetch(self, origin: str, cause: Request) -> _Verdict:
        try:
            request = side_request(f"{origin}/robots.txt", cause, meta={"is_robots": True})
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
        rules = parse_rules(text, self._agent)
        delay = rules.crawl_delay(self._agent) or 0
        if delay > LONGEST_WAIT:
            return _Verdict(
                failure=f"robots.txt asks for a Crawl-delay of {delay:g} s, and the limit is {LONGEST_WAIT}"
            )
        pace = downloader_of(self.crawler).pace(urls.host(origin + "/"))
        if delay > pace.least_delay:
            logger.info("%s asks for %g s between requests", origin, delay)
            pace.least_delay = delay
        return _Verdict(rules)
