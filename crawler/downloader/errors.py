"""How a request can end without a page."""

import sys

from scrapy import exceptions
from scrapy.exceptions import DownloadFailedError, IgnoreRequest

from crawler.errors import PageError

_WORDING: dict[type[Exception], str] = {
    exceptions.DownloadTimeoutError: "timeout",
    exceptions.CannotResolveHostError: "the host is unknown",
    exceptions.DownloadConnectionRefusedError: "no connection",
    exceptions.ResponseDataLossError: "the connection was cut before the end of the page",
}


class TransientError(PageError, DownloadFailedError):
    """It may work the next time."""

    def __init__(self, reason: str, *, made_progress: bool = False) -> None:
        """`made_progress` says that the next try will get further, so that this one does not count."""
        super().__init__(reason)
        self.made_progress = made_progress


class BlockedError(TransientError):
    """The site sent a block page."""


class ProxyDownError(TransientError):
    """The proxy itself could not be used."""


# Scrapy's download exceptions, as our handlers raise them: with a message for the user.
class TimedOutError(TransientError, exceptions.DownloadTimeoutError):
    pass


class UnknownHostError(TransientError, exceptions.CannotResolveHostError):
    pass


class NoConnectionError(TransientError, exceptions.DownloadConnectionRefusedError):
    pass


class CutShortError(TransientError, exceptions.ResponseDataLossError):
    def __init__(self) -> None:
        super().__init__(_WORDING[exceptions.ResponseDataLossError])


class LeftOut(IgnoreRequest):
    """It is out of scope, forbidden or no page. That is no failure."""

    def __init__(self, reason: str, *, target: str | None = None) -> None:
        """`target` is where a redirect would have led."""
        super().__init__(reason)
        self.target = target


class Halted(IgnoreRequest):
    """The crawl is stopping, and the task goes back to the queue."""


class RunError(Exception):
    """No page can be done, so the run fails."""


class OutageError(RunError):
    """The run fails for a cause that may pass, so the timetable tries again."""


def is_transient(error: BaseException) -> bool:
    """Whether a handler's error, ours or another's, is one of the network's passing faults."""
    return isinstance(error, (DownloadFailedError, OSError, *_WORDING)) or _is_tunnel_error(error)


def is_proxy_down(error: BaseException) -> bool:
    """For a request through a proxy, which is then all that a handler connects to."""
    if isinstance(error, TransientError):
        return isinstance(error, ProxyDownError)
    if _is_tunnel_error(error):
        return "'status': 407" in str(error)  # Scrapy gives the proxy's answer only as text, beside its port
    return isinstance(error, exceptions.DownloadConnectionRefusedError | exceptions.CannotResolveHostError)


def as_page_error(error: Exception) -> Exception:
    """Another handler's download exception in the user's words. Any other error stays as it is."""
    if isinstance(error, PageError):
        return error
    detail = " ".join(str(error).split())[:200]
    if is_transient(error):
        kind = next((words for kind, words in _WORDING.items() if isinstance(error, kind)), "the download failed")
        return TransientError(f"{kind} ({detail})")
    if isinstance(error, exceptions.DownloadCancelledError | exceptions.NotSupported | exceptions.StopDownload):
        return PageError(f"the download was given up ({detail or type(error).__name__})")
    return error


def _is_tunnel_error(error: BaseException) -> bool:
    handler = sys.modules.get("scrapy.core.downloader.handlers.http11")  # importing it would load Twisted's HTTP client
    return handler is not None and isinstance(error, handler.TunnelError)
