"""Scores link resolution and the encoding rule on public test suites: python -m benchmarks.conformance FOLDER

FOLDER holds urls/urltestdata.json (web-platform-tests) and encodings/*.dat (html5lib-tests).
"""

import argparse
import json
import re
import sys
from pathlib import Path

from crawler import urls
from crawler.documents.encoding import resolve_label
from crawler.documents.page import Page

WEB = ("http://", "https://")
LEAST_ENCODINGS_RIGHT = 74 / 82


def score_urls(folder: Path) -> bool:
    """Every case with an HTTP(S) base: a link is resolved rightly, fragment aside, or rightly dropped."""
    cases = json.loads((folder / "urltestdata.json").read_text(encoding="utf-8"))
    cases = [case for case in cases if isinstance(case, dict) and (case["base"] or "").startswith(WEB)]
    right = {"resolved": [], "dropped": []}
    for case in cases:
        href = case.get("href", "")
        wanted = [href.partition("#")[0]] if href.startswith(WEB) else []
        base = urls.from_user(case["base"])
        one = urls.resolve(base, case["input"])
        found = ([one.partition("#")[0]] if one else [], urls.resolve_all(base, [case["input"]]))
        right["resolved" if wanted else "dropped"].append(found == (wanted, wanted))
        if found != (wanted, wanted):
            print(f"{case['input']!r} at {base}: found {found}, wanted {wanted}")
    print("urls:", ", ".join(f"{sum(marks)} of {len(marks)} rightly {kind}" for kind, marks in right.items()))
    return all(all(marks) for marks in right.values())


def score_encodings(folder: Path) -> bool:
    suite = b"\n".join(path.read_bytes() for path in sorted(folder.glob("*.dat")))
    cases = re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", suite, re.S)
    right = crashed = 0
    for body, label in cases:
        try:
            found = Page("http://example.com/", body, {"content-type": "text/html"}).encoding
        except BaseException as error:  # a parser's panic is no Exception
            found, crashed = repr(error), crashed + 1
        if found == (wanted := resolve_label(label.decode())):
            right += 1
        else:
            print(f"{body[:90]!r}: found {found}, wanted {wanted}")
    print(f"encodings: {right} of {len(cases)} right, {crashed} crashed")
    return not crashed and right / len(cases) >= LEAST_ENCODINGS_RIGHT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    passed = [score_urls(folder / "urls"), score_encodings(folder / "encodings")]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
