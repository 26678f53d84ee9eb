"""Fits the ranker's weights to labelled pages: python -m benchmarks.ranker FOLDER... [--write]

The sites are dealt into five parts, and each part is drafted with weights that were fitted to the other four. A draft
is right where it gives every labelled value, and silent where `learn` would exit with 0.
"""

import argparse
import zlib
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.ranker.cases import Case, cases_in, count_right
from benchmarks.ranker.choices import choices_of
from benchmarks.ranker.fit import PRIOR, fit, write
from crawler.authoring.inference.weights import WEIGHTS
from crawler.authoring.learn.draft import readers_of
from crawler.authoring.learn.site import learn_site

_PARTS = 5


def part_of(site: str) -> int:
    return zlib.crc32(site.encode()) % _PARTS


def score(case: Case, verbose: bool) -> Counter[str]:
    result = learn_site(case.shown, case.examples)
    counts = Counter(drafts=1)
    has_extra_rows = False
    for page, records in case.truth if case.is_list else case.truth[len(case.shown) :]:
        items = [item.values for item in readers_of(result.text)[0].read(page).items] if result.text else []
        has_extra_rows |= case.unlisted is not None and len(items) > len(records) + case.unlisted
        for name in case.examples:
            right, values = count_right(records, name, [item.get(name) for item in items])
            counts.update(right=right, values=values)
    is_wrong = has_extra_rows or counts["right"] < counts["values"]
    counts.update(wrong=is_wrong, silent=is_wrong and not result.doubts, alarm=bool(result.doubts) and not is_wrong)
    if verbose and (is_wrong or result.doubts):
        print(case.site, dict(+counts), case.examples, *result.text.splitlines()[3:], *result.doubts, sep="\n  ")
    return counts


def report(totals: dict[str, Counter[str]]) -> None:
    for source, total in totals.items():
        print(
            f"{source}: {total['right']} of {total['values']} values; of {total['drafts']} drafts "
            f"{total['wrong']} wrong, {total['silent']} of them silently; {total['alarm']} right but doubted"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true", help="put the weights that fit all sites into the source")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each wrong or doubted draft")
    options = parser.parse_args()
    WEIGHTS.update(PRIOR)  # or the shipped weights would pick the candidates to be fitted
    cases = [case for folder in options.folders for case in cases_in(folder)]
    choices = [choice for case in cases for choice in choices_of(case)]
    if options.write:
        write(fit(choices))
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for part in range(_PARTS):
        WEIGHTS.update(fit([choice for choice in choices if part_of(choice.site) != part]))
        for case in cases:
            if part_of(case.site) == part and case.examples:
                totals[case.source].update(score(case, options.verbose))
    report(totals)


if __name__ == "__main__":
    main()
