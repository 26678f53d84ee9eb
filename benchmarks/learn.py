"""Scores `scrapy learn` from one example page: python -m benchmarks.learn FOLDER

Each site is learned from its first page alone, with the first right text of each field as the example.
The score is the share of labelled values that the draft then gets right on the site's other pages.
"""

import time
from typing import Any

from benchmarks.swde import arguments, sites
from crawler.authoring.goals import Goal, comparable, plain_setting
from crawler.authoring.learn import learn_site, reader_of
from crawler.documents.page import Page


def is_right(value: Any, texts: list[str], kind: str, page: Page) -> bool:
    """A typed value is right where a right text has that value."""
    goal = Goal("", {"type": kind}, plain_setting())
    return any(comparable(value) == comparable(one) for text in texts for one in goal.read(text, page, {}))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--example", type=int, default=0, help="which page of each site gives the examples")
    options = parser.parse_args()
    right = total = 0
    seconds = []
    for site, pages in sites(options.folder):
        first = pages.pop(options.example)
        began = time.perf_counter()
        lesson = learn_site([first.page()], first.examples)
        seconds.append(time.perf_counter() - began)
        reader = reader_of(lesson.text) if lesson.text else None
        verdicts, misses = [], []
        for labelled in pages:
            page = labelled.page()
            items = reader.read(page).items if reader else []
            for name in first.examples:
                if texts := labelled.truth[name]:
                    value = items[0].values.get(name) if len(items) == 1 else None
                    verdicts.append(
                        bool(reader and value is not None)
                        and is_right(value, texts, reader.config.fields[name][0].type, page)
                    )
                    if not verdicts[-1]:
                        misses.append(f"    {labelled.url} {name}: {value!r:.80}, wanted {texts[0]!r:.80}")
        right, total = right + sum(verdicts), total + len(verdicts)
        print(f"{site:28} {sum(verdicts):3} of {len(verdicts):3}  {seconds[-1]:.2f} s")
        if options.verbose:
            print(*lesson.text.splitlines()[3:], *lesson.missing, *misses, sep="\n")
    print(f"{right} of {total} values right ({right / total:.3f}); the slowest page took {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
