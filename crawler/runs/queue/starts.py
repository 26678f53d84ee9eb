"""The `start` entries of a site, with its URL lists read out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from crawler.config.load import LoadedSite
from crawler.documents.forms import posting
from crawler.errors import InputError
from crawler.items import Values, storable
from crawler.tasks import Kind, Link

OnBadLine = Callable[[str], None]


@dataclass(frozen=True)
class Start:
    link: Link
    data: Values
    match: str | None = None


def start_links(loaded: LoadedSite, on_bad_line: OnBadLine = lambda message: None) -> Iterator[Start]:
    for index in range(len(loaded.site.start)):
        yield from _entry_links(loaded, index, on_bad_line)


def check_start_files(loaded: LoadedSite) -> None:
    """Raises InputError for a URL list that is missing or holds no URL, without reading it all."""
    for index, entry in enumerate(loaded.site.start):
        bad_lines: list[str] = []
        if entry.file and next(_entry_links(loaded, index, bad_lines.append), None) is None:
            raise InputError("\n".join([*bad_lines[:5], f"{entry.file}: there is no URL in this file"]))


def _entry_links(loaded: LoadedSite, index: int, on_bad_line: OnBadLine) -> Iterator[Start]:
    site, entry = loaded.site, loaded.site.start[index]
    rows: Iterable[tuple[str, Values]] = [(entry.url or entry.sitemap or "", {})]
    if entry.file:
        from crawler.config.url_list import read_url_list

        file = loaded.input_file(entry.file, "start", index, "file")
        rows = read_url_list(file, lambda line, problem: on_bad_line(f"{entry.file}:{line}: {problem}"))
    fields = {name for page in site.pages.values() for name in page.fields}
    kind, page = Kind.SITEMAP if entry.sitemap else Kind.START, entry.page or site.first_page
    for url, columns in rows:
        # A column must not be lost to a field of the same name.
        data = storable(entry.data | {f"start_{name}" if name in fields else name: columns[name] for name in columns})
        request = posting(url, entry, {name: "" if value is None else value for name, value in data.items()})
        yield Start(Link(request.url, page, kind, request.body, request.headers), data, entry.match)
