"""A year of daily runs over fifteen differently built sites, through the real queue, loaders and store.

Stock changes, turns over and goes on sale, and sites are redesigned. On about one day in eight, some or all of a
site's pages are stand-ins or show their values wrongly. After every run the store is compared with the truth.

    python -m benchmarks.year --data FOLDER     # the folder holds swde/ and articles/; without it, 11 sites
"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.year.run import BAD_SPELLS, run_site
from benchmarks.year.sites import BUILDS
from benchmarks.year.themes import real_themes

_COLUMNS = (
    "good days", "false alarms", "bad days", "alarms", "listed only", "unnoticed", "wrong values", "false gone",
    "items behind after a good day",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bad-spells", type=float, default=BAD_SPELLS, help="the chance that one begins on a good day")
    parser.add_argument("--site", default="", help="only the sites with this in their name")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each miss")
    options = parser.parse_args()
    real, total = real_themes(options.data) if options.data else [], Counter[str]()
    print(f"{'':20}", *_COLUMNS, sep="  ")
    for build in BUILDS:
        if options.site in build.name and (real or not build.is_real):
            score = run_site(build, options.seed, options.days, real, options.bad_spells)
            total += score.counts
            _print_row(build.name, score.counts)
            for miss in score.misses if options.verbose else ():
                print("   ", miss[:230])
    _print_row("all", total)
    bad, good = max(1, total["bad days"]), max(1, total["good days"])
    print(f"Bad days that were degraded or failed: {total['alarms'] / bad:.1%}")
    print(f"Bad days that were that, or listed their failed pages or held values: {1 - total['unnoticed'] / bad:.1%}")
    print(f"False alarms in 200 good runs: {200 * total['false alarms'] / good:.2f}")


def _print_row(name: str, counts: Counter[str]) -> None:
    print(f"{name:20}", *(f"{counts[column]:{len(column)}}" for column in _COLUMNS), sep="  ", flush=True)


if __name__ == "__main__":
    main()
