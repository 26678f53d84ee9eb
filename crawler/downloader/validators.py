"""ETag and Last-Modified, which say something only of the URL that gave them."""

from hashlib import sha256

from scrapy import Request
from scrapy.http import Response

from crawler.downloader.headers import header
from crawler.meta import FETCHED, REDIRECT_URLS
from crawler.tasks import Fetched, SavedFile

_ASKED_WITH = {"If-None-Match": b"ETag", "If-Modified-Since": b"Last-Modified"}


def fetched_from(response: Response, *, item_keys: list[str] | None = None, file: SavedFile | None = None) -> Fetched:
    validators = {name: value for name, given in _ASKED_WITH.items() if (value := header(response.headers, given))}
    assert response.request
    return Fetched(validators, item_keys or [], file, source=_source(response.request))


def conditional_headers(request: Request) -> dict[str, str]:
    """None where redirects have led elsewhere than last time."""
    fetched: Fetched | None = request.meta.get(FETCHED)
    return fetched.validators if fetched and fetched.source == _source(request) else {}


def _source(request: Request) -> str:
    """Empty for the task's own URL. Any other is hashed, as it may hold a secret."""
    redirected = request.meta.get(REDIRECT_URLS)
    return sha256(request.url.encode()).hexdigest()[:16] if redirected and redirected[0] != request.url else ""
