"""Reads a list of start URLs as people save it: one URL a line, a CSV or a workbook."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from itertools import chain, islice

from crawler import urls
from crawler.config.list_files import Line, parts_of
from crawler.errors import InputError
from crawler.items import TIME_FIELDS

Entry = tuple[str, dict[str, str]]
OnBadLine = Callable[[int, str], None]

_HEAD_LINES = 200
"""The header is looked for among these."""
_SEPARATORS = "\t;,|"
_PADDING = " \t\n\xa0\u200b\u200e\u200f\u3000\ufeff\x1a"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.I)
_COMMENT = re.compile(r'\s*(?:"?#(?!"?[,;\t|])|//\s)')
_TRAILING_COMMENT = re.compile(r"\s+#(?:\s.*)?$")
_URL_HEADING = re.compile(r"[\W_]*urls?\W*", re.I)
_SEVERAL_VALUES = re.compile(r"[\t\n\0]|\shttps?://")
_HOST = re.compile(r"[\w.-]+|\[.*\]")
# Without a scheme, any word or number would pass for a host: "Total", "n/a", "12.5".
_BARE_ADDRESS = re.compile(
    r"(?://)?(?:[^\s/?#@:]+\.[^\W\d][\w-]+\.?|\d+(?:\.\d+){3}|localhost|\[.*\]|[^\W\d][\w-]*(?=:\d))(?::\d+)?(?:[/?#]|$)"
)


@dataclass(frozen=True)
class _Header:
    number: int
    """Of its line; 0 for a table that has none."""
    separator: str | None
    """None where the url column is the only one."""
    cells: list[str]
    url_column: int


def read_url_list(file: Traversable, on_bad_line: OnBadLine) -> Iterator[Entry]:
    """Each URL with the other cells of its row, less the empty ones. `on_bad_line` gets a line's number and fault."""
    entries = (entry for lines in parts_of(file) for entry in _read_lines(file, lines, on_bad_line))
    if (first := next(entries, None)) is None:
        raise InputError(f"{file}: it holds no URL; give one URL a line, or a table with a url column")
    yield first
    yield from entries


def _read_lines(file: Traversable, lines: Iterator[Line], on_bad_line: OnBadLine) -> Iterator[Entry]:
    head = [(number, line.removeprefix("\ufeff")) for number, line in islice(lines, _HEAD_LINES)]
    if sum(line.count("\0") * 10 - len(line) for _, line in head) > 0:
        raise InputError(f"{file}: this is not a text file; save the list as CSV (UTF-8)")
    header = _find_header(head) or _implied_header(file, head)
    lines = chain(head, lines)
    return _read_table(header, lines, on_bad_line) if header else _read_plain(lines, on_bad_line)


def _address(text: str) -> str | None:
    text = text.strip(_PADDING)
    if text[:1] + text[-1:] in ("<>", "''", "“”"):
        text = text[1:-1]
    if not (text[:8].lower().startswith(("http://", "https://")) or _BARE_ADDRESS.match(text)):
        return None
    url = None if _SEVERAL_VALUES.search(text) or "\ufffd" in text else urls.from_user(text)
    return url if url and _HOST.fullmatch(urls.host(url)) else None


def _fault(text: str) -> str:
    return f"{text if len(text) <= 100 else text[:100] + '…'!r} is not an http or https URL"


def _split(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip(_PADDING) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # a cell past the csv module's limit
        return [line]


def _plain_text(line: str) -> str:
    """A line of a one-column list without its comment, and without the quotes and empty cells of a spreadsheet."""
    if _COMMENT.match(line) or _SEPARATOR_LINE.fullmatch(line):
        return ""
    text = line.strip(_PADDING + ",;")
    if "#" in text:
        text = _TRAILING_COMMENT.sub("", text)
    if text.startswith('"') and len(cells := [cell for cell in _split(text, ",") if cell]) <= 1:
        return "".join(cells)
    return text


def _find_header(head: list[Line]) -> _Header | None:
    separators = _SEPARATORS
    found = None
    for number, line in head:
        if declared := _SEPARATOR_LINE.fullmatch(line):
            separators = declared[1] if declared[1] not in ' "' else separators
        elif header := _as_header(number, line, separators):
            if header.separator:
                return header
            found = header  # a lone "URLs" may be the title above a wider header
        elif found and _address(_plain_text(line)):
            break
    return found


def _as_header(number: int, line: str, separators: str) -> _Header | None:
    if "url" not in line.lower() or _COMMENT.match(line):
        return None
    for separator in sorted(separators, key=lambda one: -len(_split(line, one))):
        cells = _split(line, separator)
        headings = [index for index, cell in enumerate(cells) if _URL_HEADING.fullmatch(cell)]
        # "https://example.com/?fields=id,url" is no header.
        if headings and not any("/" in cell and _address(cell) for cell in cells):
            column = min(headings, key=lambda index: len(cells[index]))
            return _Header(number, separator if len(cells) > 1 else None, cells, column)
    return None


def _implied_header(file: Traversable, head: list[Line]) -> _Header | None:
    """For a table that starts with its first row. None for a plain list, whose URLs may hold commas."""
    lines = [(number, line) for number, line in head if _plain_text(line)]
    for separator in _SEPARATORS:
        rows = [(number, line, _split(line, separator)) for number, line in lines]
        wide = [(number, line, cells) for number, line, cells in rows if sum(map(bool, cells)) > 1]
        if len(wide) * 2 <= len(rows) or all(_is_one_url(file, line, cells) for _, line, cells in wide):
            continue
        number, _, cells = wide[0]
        if any(map(_address, cells)):
            # A name such as "Acme.com" may stand beside the URL, so one with a scheme counts for more.
            found = ((at, cell) for *_, row in wide for at, cell in enumerate(row) if _address(cell))
            columns = Counter(at for at, cell in found for _ in range(3 if "://" in cell else 1))
            return _Header(0, separator, [], columns.most_common(1)[0][0])
        if sum(len(others) == len(cells) for _, _, others in wide[1:]) * 2 > sum(at > number for at, _ in lines):
            names = ", ".join(cell[:40] for cell in cells[:20] if cell)
            raise InputError(f"{file}:{number}: there is no url column among {names}; name the column of URLs 'url'")
    return None


def _is_one_url(file: Traversable, line: str, cells: list[str]) -> bool:
    """Whether the separators in the line are rather part of its URL, as in `/@59.9,10.7` and `?fields=id,name`."""
    text = _plain_text(line)
    if not _address(text) or re.search(r'[\s"]|.https?://', text.removeprefix(cells[0])):
        return False
    rest = text.removeprefix(cells[0])
    # A list in a URL is of one kind: numbers follow a number, and words a word.
    is_list = (
        re.search("[?@]", cells[0]) and rest == rest.lower() and _ends_in_number(cells[0]) == _ends_in_number(cells[1])
    )
    continues = re.search("[/=&#]", rest) or is_list
    return bool(continues) or not file.name.lower().endswith(".csv")


def _ends_in_number(text: str) -> bool:
    return bool(re.search(r"(?:^|[=@:])-?[\d.]+$", text))


def _read_plain(lines: Iterator[Line], on_bad_line: OnBadLine) -> Iterator[Entry]:
    for number, line in lines:
        text = _plain_text(line)
        if url := _address(text):
            yield url, {}
        elif text and not _URL_HEADING.fullmatch(text):
            on_bad_line(number, _fault(text))


def _read_table(header: _Header, lines: Iterator[Line], on_bad_line: OnBadLine) -> Iterator[Entry]:
    for number, line in islice(lines, header.number):
        if number < header.number and _address(_plain_text(line)):
            on_bad_line(number, f"this URL stands above the header, which is on line {header.number}")
    if header.separator is None:
        yield from _read_plain(lines, on_bad_line)
        return
    names: list[str] = []
    for number, cells in _rows(lines, header.separator, on_bad_line):
        text = cells[header.url_column] if header.url_column < len(cells) else ""
        url = _address(text)
        # "#1" and "#sale" are values where the row has its URL.
        if not any(cells) or cells == header.cells or (cells[0].startswith("#") and not url):
            continue
        if not url:
            on_bad_line(number, _fault(text) if text else "its url cell is empty")
            continue
        if len(cells) > len(names):
            names = _field_names(header.cells + [""] * (len(cells) - len(header.cells)), header.url_column)
        yield url, {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}


def _rows(lines: Iterator[Line], separator: str, on_bad_line: OnBadLine) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may span lines, but a quote that never closes costs only its own."""
    waiting: deque[Line] = deque()
    taken: list[Line] = []

    def following() -> Line | None:
        return waiting.popleft() if waiting else next(lines, None)

    def continued(first: str) -> Iterator[str]:
        yield first
        for line in iter(following, None):
            taken.append(line)
            yield line[1]

    for number, line in iter(following, None):
        if line.lstrip().startswith(("# ", "// ")):
            continue
        taken.clear()
        try:
            reader = csv.reader(continued(line), delimiter=separator, skipinitialspace=True, strict=True)
            yield number, [cell.strip(_PADDING) for cell in next(reader)] or [""]
        except csv.Error:
            waiting.extendleft(reversed(taken))
            if line.count('"') % 2:
                on_bad_line(number, "a quote on this line is never closed")
            else:
                yield number, _split(line, separator)


def _field_names(headings: list[str], url_column: int) -> list[str]:
    """A distinct name that an item can hold for each column, and an empty one for the url column."""
    taken = {"url", *TIME_FIELDS}
    names = []
    for index, heading in enumerate(headings):
        if index == url_column:
            names.append("")
            continue
        name = stem = " ".join(heading.lstrip("_ ").split()) or f"column_{index + 1}"
        count = 1
        while name in taken or (name != heading and name in headings):
            count += 1
            name = f"{stem}_{count}"
        taken.add(name)
        names.append(name)
    return names
