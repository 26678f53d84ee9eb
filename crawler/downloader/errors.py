"""How a request can end without a page."""

from scrapy.exceptions import IgnoreRequest

from crawler.errors import PageError


class TransientError(PageError):
    """It may work the next time."""

    def __init__(self, reason: str, *, strains_host: bool = False, made_progress: bool = False) -> None:
        super().__init__(reason)
        self.strains_host, self.made_progress = strains_host, made_progress


class BlockedError(TransientError):
    """The site sent a block page."""


class ProxyDownError(TransientError):
    """The proxy itself could not be used."""


class LeftOut(IgnoreRequest):
    """It is out of scope, forbidden or no page. That is no failure."""

    def __init__(self, reason: str, *, target: str | None = None) -> None:
        """`target` is where a redirect would have led."""
        super().__init__(reason)
        self.target = target


class Halted(IgnoreRequest):
    """The crawl is stopping, and the task goes back to the ledger."""


class RunError(Exception):
    """No page can be done, so the run fails."""
