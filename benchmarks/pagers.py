"""Scores `next: auto` on labelled list pages: python -m benchmarks.pagers FOLDER

FOLDER holds ID.html.gz, and truth.json with each page's `url`, `encoding` and `next` (the right URLs, if any).
"""

import argparse
import gzip
import json
import time
from pathlib import Path

from crawler.documents.page import Page
from crawler.documents.pager import find_next


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    right, seconds = 0, 0.0
    for name, case in truth.items():
        body = gzip.decompress((folder / f"{name}.html.gz").read_bytes())
        page = Page(case["url"], body, {"content-type": f"text/html; charset={case['encoding']}"})
        began = time.process_time()
        found = find_next(page)
        seconds += time.process_time() - began
        wanted = [(page.resolve(url) or url).partition("#")[0] for url in case["next"]]
        if found in wanted or not (found or wanted):
            right += 1
        else:
            print(f"{name}: found {found}, wanted {' or '.join(wanted) or None}")
    print(
        f"{right} of {len(truth)} pages right ({right / len(truth):.3f}), {seconds / len(truth) * 1000:.1f} ms a page"
    )


if __name__ == "__main__":
    main()
