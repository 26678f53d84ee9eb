"""Reads labelled pages as cases: what `learn` is given, and what its draft should then give."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from benchmarks import learn_lists, swde
from crawler.authoring.inference.rows import spread
from crawler.authoring.inference.target import Target, comparable, default_setting
from crawler.authoring.sources import read_saved
from crawler.documents.page import Page

Record = dict[str, Callable[[Any], object]]
"""For each field, a test of its value."""


@dataclass(frozen=True)
class Case:
    source: str
    site: str
    shown: list[Page]
    examples: dict[str, list[str]]
    truth: list[tuple[Page, list[Record]]]
    is_list: bool
    unlisted: int | None = 0
    """The rows that the truth leaves out. None where their number is not known."""


def cases_in(folder: Path) -> Iterator[Case]:
    """The folder is laid out as for `benchmarks.learn`, `benchmarks.learn_lists` or `record_tests`, or has records."""
    if (folder / "tests.json").exists():
        return _tests(folder)
    first = next(iter(json.loads((folder / "truth.json").read_text(encoding="utf-8")).values()))
    return _meetings(folder) if "meetings" in first else _records(folder) if "records" in first else _details(folder)


def _details(folder: Path) -> Iterator[Case]:
    for site, labelled in swde.sites(folder):
        pages = [(one.page(), one) for one in labelled]
        for first, further in ((0, 0), (3, 0), (6, 0), (8, 3)):
            turned = pages[first:] + pages[:first]
            truth = [
                (page, [{name: partial(_is_one_of, texts, page) for name, texts in one.truth.items() if texts}])
                for page, one in turned
            ]
            yield Case(
                folder.name, site, [page for page, _ in turned[: 1 + further]], turned[0][1].examples, truth, False
            )


def _is_one_of(texts: list[str], page: Page, value: Any) -> bool:
    is_date = isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value)
    is_link = isinstance(value, str) and value.startswith("http")
    kind = ("datetime" if "T" in value else "date") if is_date else "url" if is_link else "text"
    read = (one for text in texts for one in _target(kind if isinstance(value, str) else "price").read(text, page, {}))
    return value is not None and comparable(value) in map(comparable, read)


@cache
def _target(kind: str) -> Target:
    return Target("", {"type": kind}, default_setting())


def _meetings(folder: Path) -> Iterator[Case]:
    seen = set()
    for agency, page, meetings in learn_lists.lists(folder):
        # Agencies that share a host share a template, and so are one site.
        site = agency if "saved.invalid" in page.url else page.url.split("/")[2]
        records: list[Record] = [{"date": partial(_has_day, day)} for day, _ in spread(meetings, 20)]
        for meeting in (meetings[0], meetings[-1]) if site not in seen else ():
            examples = learn_lists.examples_of(meeting, page, titles=True)
            yield Case(folder.name, site, [page], examples, [(page, records)], True, None)
        seen.add(site)


def _has_day(day: Any, value: Any) -> object:
    return learn_lists.written(day).search(str(value)) or str(value)[4:10] == day.isoformat()[4:]


def _records(folder: Path) -> Iterator[Case]:
    """truth.json has for each list its `page`, an `example`, and its `records`."""

    def test(name: str, expected: str) -> Callable[[Any], object]:
        if name == "date":
            return partial(_has_day, date.fromisoformat(expected))
        return lambda value: _words(expected) in _words(value) and len(str(value)) < len(expected) + 80

    for name, case in json.loads((folder / "truth.json").read_text(encoding="utf-8")).items():
        page = read_saved(folder / case["page"], 10**8)
        records = [{field: test(field, value) for field, value in record.items()} for record in case["records"]]
        examples = {field: [text] for field, text in case["example"].items()}
        site = re.sub(r"_\d+$", "", name)
        yield Case(folder.name, site, [page], examples, [(page, records)], True, case.get("unlisted", 0))


def _words(text: Any) -> str:
    return " ".join(re.findall(r"[^\W_]+", unquote(str(text)).casefold()))


def _tests(folder: Path) -> Iterator[Case]:
    for name, cases in json.loads((folder / "tests.json").read_text(encoding="utf-8")).items():
        for case in cases:
            truth: list[tuple[Page, list[Record]]] = [
                (
                    Page(one["url"], one["body"].encode()),
                    [{field: partial(_is_same, value) for field, value in item.items()} for item in one["items"]],
                )
                for one in case["pages"]
            ]
            shown = [page for page, _ in truth[: case["shown"]]]
            yield Case(folder.name, name.partition("[")[0], shown, case["examples"], truth, case["is_list"])


def _is_same(expected: Any, value: Any) -> bool:
    return bool(expected == value)


def count_right(records: list[Record], name: str, values: list[Any]) -> tuple[int, int]:
    """How many of the records' values for a field are among these, each used once; and how many there are."""
    left = list(values)
    tests = [record[name] for record in records if name in record]
    for test in tests:
        if (place := next((n for n, value in enumerate(left) if test(value)), None)) is not None:
            del left[place]
    return len(values) - len(left), len(tests)
