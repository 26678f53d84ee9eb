"""The pages that a user names on the command line: saved files, URLs and kept pages."""

import gzip
import mimetypes
import re
import zlib
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import urls
from crawler.config.load import LoadedSite
from crawler.config.site import Site
from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.queue.starts import Start, start_links
from crawler.tasks import Kind, Link

if TYPE_CHECKING:
    from crawler.store import Store
    from crawler.store.pages import KeptPage

NO_ADDRESS = "https://saved.invalid/"
"""Stands for the address of a saved page that does not tell its own."""
_PAGE_FILE = re.compile(r"(?:[~./].*|[^./]*/.*|[^/]*\.(?:x?html?|json|har|xml|rss|txt|gz))", re.I)
_SAVED_FROM = re.compile(rb"<!-- saved from url=\(\d+\)(\S+) -->")


def source_of(argument: str) -> Path | str:
    """A file, or else a URL."""
    path = Path(argument).expanduser() if argument.startswith("~/") else Path(argument)
    if "://" not in argument and len(argument) < 1000 and len(path.name) < 200:
        if path.exists():
            return path
        if _PAGE_FILE.fullmatch(argument) and not re.match(r"localhost\b|\[", argument):
            raise InputError(f"there is no file {argument}")
    url = urls.from_user(argument)
    if url is None or ("://" not in argument and not re.search(r"[.:]|^localhost", argument)):
        raise InputError(f"'{argument}' is neither a file nor an http or https URL")
    return url


def start_for(loaded: LoadedSite, source: Path | str | None, page: str | None) -> Start:
    """The request to make: a start entry's own where one fits, with its form and data."""
    site = loaded.site
    starts = [start for start in islice(start_links(loaded), 1000) if start.link.kind == Kind.START]
    if source is None:
        if own := [start for start in starts if page in (None, start.link.page)]:
            return own[0]
        raise InputError(f"no start URL is a page of type {page or site.first_page}; give a URL or a saved file")
    start = next((start for start in starts if start.link.url == source), None)
    if start is None:
        url = source if isinstance(source, str) else starts[0].link.url if starts else ""
        start = Start(Link(url, site.first_page, Kind.START), starts[0].data if starts else {})
    return replace(start, link=replace(start.link, page=page or start.link.page))


def find_kept(store: "Store", site: Site, url: str | None, page_type: str | None, back: int = 1) -> "KeptPage":
    """The latest kept version of a page, or the one `back` versions ago. Without `url`, of the first such page."""
    wanted = site.secrets.hide(url) if url else None
    versions: list[KeptPage] = []
    for kept in chain.from_iterable(store.scan_pages(site.name, None if url else page_type or site.first_page)):
        is_it = wanted in (kept.url, kept.task.url) if wanted else not versions or kept.task.id == versions[0].task.id
        versions += [kept] * is_it
    if not versions:
        what = url or f"page of type {page_type or site.first_page}"
        raise InputError(f"{store.address} keeps no {what} for {site.name}; leave out --kept to fetch it")
    if not 1 <= back <= len(versions):
        raise InputError(f"--kept {back}: the versions that are kept of {versions[0].url} are 1 to {len(versions)}")
    return sorted(versions, key=lambda kept: kept.time)[-back]


def read_saved(path: Path, max_size: int, fallback_url: str | None = None, encoding: str | None = None) -> Page:
    """Its links resolve against the address that it gives as its own, else against `fallback_url`."""
    name = path.name.removesuffix(".gz")
    try:
        with gzip.open(path) if name != path.name else path.open("rb") as file:
            body = file.read(max_size + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(body) > max_size:
        raise InputError(f"{path} is larger than http.max_size ({max_size:,} bytes)")
    kind = mimetypes.guess_type(name)[0] or ""
    headers = {"content-type": (kind or "text/html") + (f"; charset={encoding}" if encoding else "")}
    page = Page(fallback_url or NO_ADDRESS, body, headers)
    stated = [found.decode(errors="replace") for found in _SAVED_FROM.findall(body[:2000])]
    if not page.is_data and not page.is_xml:
        stated += [*page.values("link[rel=canonical]::attr(href)"), page.meta.get("og:url", ""), page.base_url]
    own = next((url for text in stated if text.startswith("http") and (url := urls.from_user(text))), page.url)
    return Page(own, body, headers)
