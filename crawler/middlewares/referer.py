"""The Referer header."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawler import urls
from crawler.meta import REFERER
from crawler.middlewares import SiteMiddleware
from crawler.middlewares.headers import is_same_domain
from crawler.secrets import SECRETS


def referer_for(url: str, page: str) -> str:
    """The page that held the link, without its user name and fragment. Where more would leak, just its origin."""
    origin = urls.origin(page)
    address = origin + page[page.index("/", 8) :].partition("#")[0]
    is_downgrade = page.startswith("https:") and url.startswith("http:")
    if is_downgrade or (SECRETS and SECRETS.hide(address) != address and not is_same_domain(url, page)):
        return origin + "/"
    return address


class RefererMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._referer = self.site.http.referer
        if self._referer == "none" or not crawler.settings.getbool("REFERER_ENABLED"):
            raise NotConfigured

    async def process_request(self, request: Request) -> None:
        if self._referer != "auto":
            request.headers.setdefault(b"Referer", self._referer)
        elif page := request.meta.get(REFERER):
            request.headers.setdefault(b"Referer", referer_for(request.url, page))
