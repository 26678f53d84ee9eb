"""The `start` entries of a site, with its URL lists read out."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from crawler import urls
from crawler.config import start as config
from crawler.config.each import combinations, today_in
from crawler.config.load import LoadedSite
from crawler.config.references import broken_references
from crawler.config.template import MissingValueError, fill, placeholders
from crawler.documents.forms import posting
from crawler.errors import InputError, PageError
from crawler.items import Values, storable
from crawler.tasks import Kind, Link

OnBadLine = Callable[[str], None]


@dataclass(frozen=True)
class Start:
    link: Link
    data: Values
    match: str | None = None


def start_links(loaded: LoadedSite, on_bad_line: OnBadLine = lambda message: None) -> Iterator[Start]:
    columns: set[str] = set()
    for index, entry in enumerate(loaded.site.start):
        for start in _entry_links(loaded, index, on_bad_line):
            columns.update(start.data if entry.file else ())
            yield start
    if any(entry.file for entry in loaded.site.start):
        for path, message in broken_references(loaded.site, lambda: loaded.hooks, columns):
            on_bad_line(f"{'.'.join(map(str, path))}: no column of the URL list has a value for it either: {message}")


def check_start_files(loaded: LoadedSite) -> None:
    """Raises InputError for a URL list that is missing or holds no URL and for an `each` that fails."""
    for index, entry in enumerate(loaded.site.start):
        bad_lines: list[str] = []
        is_empty = (entry.file or entry.each) and next(_entry_links(loaded, index, bad_lines.append), None) is None
        if is_empty and entry.file:
            raise InputError("\n".join([*bad_lines[:5], f"{entry.file}: there is no URL in this file"]))


def _entry_links(loaded: LoadedSite, index: int, on_bad_line: OnBadLine) -> Iterator[Start]:
    site = loaded.site
    entry = loaded.site.start[index]
    rows: Iterable[tuple[str, Values]] = [(entry.url or entry.sitemap or "", {})]
    if entry.file:
        from crawler.config.url_list import read_url_list

        file = loaded.input_file(entry.file, "start", index, "file")
        rows = read_url_list(file, lambda line, problem: on_bad_line(f"{entry.file}:{line}: {problem}"))
    fields = {name for page in site.pages.values() for name in page.fields}
    kind = Kind.SITEMAP if entry.sitemap else Kind.START
    page = entry.page or site.first_page
    today = today_in(site.timezone, time.time())
    # A blank cell of a URL list is posted as blank.
    blank = dict.fromkeys((name for name, _ in placeholders([entry.form, entry.json_body]) if _is_column(name)), "")
    try:
        for url, columns in rows:
            # A column must not be lost to a field of the same name.
            own = storable(
                entry.data | {f"start_{name}" if name in fields else name: columns[name] for name in columns}
            )
            given = {
                "_today": today.isoformat(),
                "_timezone": site.timezone,
                **(blank if entry.file else {}),
                **columns,
            }
            for values in combinations(entry.each, given | own, loaded.hooks, today) if entry.each else [{}]:
                data = own | values
                names = given | {name: "" if value is None else value for name, value in data.items()}
                request = posting(_filled(entry, names) if entry.template else url, entry, names)
                yield Start(Link(request.url, page, kind, request.body, request.headers), data, entry.match)
    except (PageError, MissingValueError) as error:
        cause = f"{{{error}}} has no value" if isinstance(error, MissingValueError) else error
        raise InputError(f"{loaded.file.label}: start: {cause}") from None


def _is_column(name: str) -> bool:
    return name not in ("", "today")


def _filled(entry: config.Start, names: Values) -> str:
    text = fill(entry.template or "", names, url_encoding="utf-8")
    if (url := urls.from_user(text)) is None:
        raise PageError(f"'{text}' is not an http or https URL")
    return url
