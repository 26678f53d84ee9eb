"""Scores `scrapy learn` on labelled detail pages: python -m benchmarks.learn FOLDER

Each site is learned from one page, with the first right text of each field as the example. The score is the share of
labelled values that the draft then gets right on the pages that it has not seen. A draft is wrong where it misses one
of them, and silent where `learn` has no doubt of it and so exits with 0.
"""

import time
from collections import Counter
from typing import Any

from benchmarks.swde import Labelled, arguments, sites
from crawler.authoring.inference.target import Target, comparable, default_setting
from crawler.authoring.learn.draft import readers_of
from crawler.authoring.learn.site import learn_site
from crawler.documents.page import Page


def is_right(value: Any, texts: list[str], kind: str, page: Page) -> bool:
    """A typed value is right where a right text has that value."""
    target = Target("", {"type": kind}, default_setting())
    return any(comparable(value) == comparable(one) for text in texts for one in target.read(text, page, {}))


def score(pages: list[tuple[Labelled, Page]], further: int, verbose: bool) -> Counter[str]:
    """The first page gives the examples, and the next `further` ones are shown to `learn` without their values."""
    examples = pages[0][0].examples
    result = learn_site([page for _, page in pages[: 1 + further]], examples)
    reader = readers_of(result.text)[0] if result.text else None
    counts, misses = Counter(drafts=1, doubted=bool(result.doubts)), []
    for labelled, page in pages[1 + further :]:
        items = reader.read(page).items if reader else []
        for name in examples:
            if texts := labelled.truth[name]:
                value = items[0].values.get(name) if len(items) == 1 else None
                counts["values"] += 1
                if reader and value is not None and is_right(value, texts, reader.config.fields[name][0].type, page):
                    counts["right"] += 1
                else:
                    counts["silent garbled"] |= value is not None and not result.doubts
                    misses.append(f"    {labelled.url} {name}: {value!r:.70}, wanted {texts[0]!r:.70}")
    counts.update({"wrong": bool(misses), "silent": bool(misses) and not result.doubts})
    if verbose and (misses or result.doubts):
        print(pages[0][0].url, *result.text.splitlines()[4:], *result.doubts, *misses, sep="\n")
    return counts


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--example", type=int, action="append", help="the page that gives the examples (default: each)")
    parser.add_argument("--further", type=int, default=0, help="pages to check the draft on, as a live site has")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    slowest = 0.0
    for site, labelled in sites(options.folder):
        pages, counts = [(one, one.page()) for one in labelled], Counter[str]()
        for first in options.example or range(len(pages)):
            began = time.process_time()
            counts.update(score(pages[first:] + pages[:first], options.further, options.verbose))
            slowest = max(slowest, time.process_time() - began)
        total.update(counts)
        print(f"{site:28} {counts['right']:3} of {counts['values']:3}  {counts['silent']} wrong and silent")
    print(f"{total['right']} of {total['values']} values right ({total['right'] / total['values']:.3f})")
    print(
        f"{total['drafts']} drafts: {total['doubted']} doubted, {total['wrong']} wrong, {total['silent']} wrong and "
        f"silent, of which {total['silent garbled']} give a wrong value and the others none; slowest {slowest:.1f} s"
    )


if __name__ == "__main__":
    main()
