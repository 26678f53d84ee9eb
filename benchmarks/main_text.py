"""Scores the builtin `main_text` beside trafilatura and resiliparse.

    python -m benchmarks.main_text FOLDER [--worst N]

FOLDER is laid out as scrapinghub/article-extraction-benchmark is: `ID.html.gz` for each page, and `truth.json` with
each ID's `articleBody` and `url`. The score is the F1 of mean precision and mean recall over word 4-grams.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from resiliparse.extract.html2text import extract_plain_text

from crawler.documents.page import Page
from crawler.loaders.builtins.article import main_text

Extractor = Callable[[Page], str | None]


def extractors() -> dict[str, Extractor]:
    found: dict[str, Extractor] = {
        "sitewright": main_text,
        "resiliparse": lambda page: extract_plain_text(page.source, main_content=True, alt_texts=False),
    }
    if find_spec("trafilatura"):
        import trafilatura

        found["trafilatura"] = lambda page: trafilatura.extract(page.source, include_comments=False)
    else:
        print("trafilatura is not installed, so it is left out: pip install trafilatura")
    return found


def four_grams(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(1, len(words) - 3)) if words)


def precision_and_recall(found: str, true: str) -> tuple[float | None, float]:
    """A page that gave no text has no precision."""
    ours, theirs = four_grams(found), four_grams(true)
    shared = (ours & theirs).total()
    return shared / ours.total() if ours else None, shared / theirs.total() if theirs else 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--worst", type=int, default=0, metavar="N", help="list our N worst pages")
    options = parser.parse_args()
    truth = json.loads((options.folder / "truth.json").read_text(encoding="utf-8"))
    tools = extractors()
    seconds = dict.fromkeys(tools, 0.0)
    scores: dict[str, dict[str, tuple[float | None, float]]] = {name: {} for name in tools}
    for extract in tools.values():  # imports and caches are not timed
        extract(Page("https://example.com/", b"<p>Warm up.</p>"))
    for key, article in truth.items():
        body = gzip.decompress((options.folder / f"{key}.html.gz").read_bytes())
        for name, extract in tools.items():
            page = Page(article["url"], body, encoding="utf-8")
            start = time.process_time()
            text = extract(page)
            seconds[name] += time.process_time() - start
            scores[name][key] = precision_and_recall(text or "", article["articleBody"])
    print(f"{len(truth)} pages    F1     precision  recall  CPU ms a page")
    for name, pages in scores.items():
        precision = fmean(precision for precision, _ in pages.values() if precision is not None)
        recall = fmean(recall for _, recall in pages.values())
        f1 = 2 * precision * recall / (precision + recall)
        print(f"{name:12}{f1:.3f}  {precision:.3f}      {recall:.3f}   {1000 * seconds[name] / len(truth):.1f}")
    ranked = sorted(scores["sitewright"].items(), key=lambda entry: (entry[1][0] or 0) + entry[1][1])
    for key, (page_precision, recall) in ranked[: options.worst]:
        print(f"{key}  precision {page_precision or 0:.2f}  recall {recall:.2f}  {truth[key]['url'][:70]}")


if __name__ == "__main__":
    main()
