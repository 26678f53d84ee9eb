"""Scores `scrapy learn` on real lists of meetings, from one example row: python -m benchmarks.learn_lists FOLDER

The folder holds saved pages, and truth.json with each agency's files and meetings. An agency's list is the file that
shows the days of most of its meetings, if those are three or more. The example is one meeting's day as the page writes
it, and its title where its row has just that text. The first, the middle and the last meeting each give one draft.
A meeting that the list shows is found where an item has its day; each item counts once. A draft is wrong where it finds
under 95% of them, or where over 5% of its items have no day. It is silent where `learn` would exit with 0.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from datetime import date
from functools import cache
from pathlib import Path

from benchmarks.swde import arguments
from crawler.authoring.inference.locations import locations_in
from crawler.authoring.learn.site import learn_site
from crawler.authoring.sources import read_saved
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

Meeting = tuple[date, str]
ROW_LENGTH = 10
"""A title this many texts away from a day is not in its row."""


@cache
def written(day: date) -> re.Pattern[str]:
    """The ways in which these pages write a day. They may leave out the year, but not give another."""
    in_words = rf"\b{day:%b}[a-z]*\.?\s+0?{day.day}(?:st|nd|rd|th)?\b(?:,?\s+{day.year}|(?!,?\s+\d{{4}}))"
    in_digits = rf"(?<![\d.-])0?{day.month}[/-]0?{day.day}[/-](?:{day.year}|{day:%y})(?!\d)"
    return re.compile(rf"{in_words}|{in_digits}|{day.isoformat()}(?:T[\d:.]+Z?(?:[+-]\d\d:\d\d)?)?", re.I)


def texts_of(page: Page) -> list[str]:
    """What a reader sees, in the page's order."""
    shown = [one for one in locations_in(Scope(page)) if one.kind != "attribute" and (page.is_data or not one.block)]
    return [" ".join(one.text.split()) for one in shown if len(one.text) < 300]


def lists(folder: Path) -> Iterator[tuple[str, Page, list[Meeting]]]:
    for agency, truth in json.loads((folder / "truth.json").read_text(encoding="utf-8")).items():
        # A spider that reads several pages may give one meeting twice.
        distinct = dict.fromkeys((one["start"], one["title"]) for one in truth["meetings"])
        meetings = [(date.fromisoformat(start[:10]), title) for start, title in distinct]
        options = []
        for name in truth["files"]:
            page = read_saved(folder / name, 10**8)
            text = " | ".join(texts_of(page))
            options.append((page, [one for one in meetings if written(one[0]).search(text)]))
        page, shown = max(options, key=lambda option: len(option[1]))
        if len(shown) >= 3:
            yield agency, page, shown


def examples_of(meeting: Meeting, page: Page, titles: bool) -> dict[str, list[str]]:
    texts = texts_of(page)
    days = [(place, found) for place, text in enumerate(texts) if (found := written(meeting[0]).search(text))]
    named = [place for place, text in enumerate(texts) if titles and text == meeting[1]]

    def rank(day: tuple[int, re.Match[str]]) -> tuple[bool, int, int]:
        distance = min((abs(day[0] - place) for place in named), default=ROW_LENGTH)
        return distance >= ROW_LENGTH, len(day[1].string) - len(day[1][0]), distance

    is_far, *_ = rank(best := min(days, key=rank))
    return {"date": [best[1][0]]} | ({} if is_far else {"title": [meeting[1]]})


def count_found(values: list[str], meetings: list[Meeting]) -> int:
    left = list(values)
    for day, _ in meetings:
        own = next((value for value in left if written(day).search(value)), None)
        if own := own or next((value for value in left if re.match(rf"\d{{4}}-{day:%m-%d}", value)), None):
            left.remove(own)  # a day that is written without its year may have been given another
    return len(values) - len(left)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--no-titles", action="store_true", help="give only the day")
    parser.add_argument("--only", default="", help="a part of an agency's name")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for agency, page, meetings in lists(options.folder):
        if options.only not in agency:
            continue
        verdicts = []
        for meeting in (meetings[0], meetings[len(meetings) // 2], meetings[-1]):
            examples, began = examples_of(meeting, page, not options.no_titles), time.process_time()
            result = learn_site([page], examples)
            values = [str(item.get("date") or "") for items in result.items for item in items]
            found = count_found(values, meetings)
            undated = sum(not re.search(r"\d", value) for value in values)
            is_right = found >= 0.95 * len(meetings) and undated <= 0.05 * len(values)
            verdicts.append(is_right)
            total.update(drafts=1, right=is_right, doubted=bool(result.doubts), silent=not (is_right or result.doubts))
            note = "right" if is_right else "wrong" if result.doubts else "WRONG AND SILENT"
            print(
                f"{agency:34} {found:3} of {len(meetings):3} in {len(values):3} items  "
                f"{time.process_time() - began:4.1f} s  {note}{', doubted' * bool(result.doubts)}"
            )
            if options.verbose:
                print(f"    {examples}", *result.text.splitlines()[3:], *result.doubts, sep="\n")
        total.update(lists=1, first=verdicts[0], always=all(verdicts))
    print(
        f"{total['lists']} lists: {total['first']} right from their first meeting, {total['always']} from all three. "
        f"{total['drafts']} drafts: {total['right']} right, {total['doubted']} doubted, "
        f"{total['silent']} wrong and silent"
    )


if __name__ == "__main__":
    main()
