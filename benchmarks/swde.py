"""Reads a folder of labelled detail pages, for the benchmarks of `learn` and `repair`.

It holds SITE/NNNN.html.gz, and truth.json with the right texts by site, page and field.
"""

import argparse
import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crawler.documents.page import Page


@dataclass(frozen=True)
class Labelled:
    url: str
    body: bytes
    truth: dict[str, list[str]]

    def page(self) -> Page:
        return Page(self.url, self.body)

    @property
    def examples(self) -> dict[str, list[str]]:
        return {name: texts[:1] for name, texts in self.truth.items() if texts}


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="show the selectors and each miss")
    return parser


def sites(folder: Path) -> Iterator[tuple[str, list[Labelled]]]:
    for site, pages in json.loads((folder / "truth.json").read_text(encoding="utf-8")).items():
        bodies = {name: gzip.decompress((folder / site / f"{name}.html.gz").read_bytes()) for name in sorted(pages)}
        yield site, [Labelled(f"https://{site}.test/{name}", body, pages[name]) for name, body in bodies.items()]
