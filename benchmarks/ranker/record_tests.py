"""A pytest plugin that saves what the tests of `learn` draft, as made-up cases for flaws that real pages seldom show.

CASES=FOLDER python -m pytest -p benchmarks.ranker.record_tests tests/authoring/learn
"""

import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from crawler.authoring.learn import site
from crawler.documents.page import Page
from crawler.loaders.reader import PageReader

_learn_site = site.learn_site
_read = PageReader.read
_cases: dict[str, list[dict[str, Any]]] = {}
_of_test: list[dict[str, Any]] = []


def _saved(page: Page, items: list[Any]) -> dict[str, Any]:
    return {"url": page.url, "body": page.source, "items": items}


def _noting_learn_site(pages: Any, examples: Any, start: Any = (), settings: Any = None, related: Any = None) -> Any:
    PageReader.read = _read  # type: ignore[method-assign]
    result = _learn_site(pages, examples, start, settings, related)
    shown = [*pages, *(related or {}).values()]
    is_typed = all(isinstance(text, str) for texts in examples.values() for text in texts)
    if result.text and is_typed and "detail:" not in result.text and len(shown) == len(result.items):
        saved = list(map(_saved, shown, result.items))
        _of_test.append({"examples": examples, "is_list": "rows:" in result.text, "shown": len(shown), "pages": saved})
        PageReader.read = _noting_read  # type: ignore[method-assign,assignment]
    return result


def _noting_read(reader: PageReader, page: Page) -> Any:
    result = _read(reader, page)
    _of_test[-1]["pages"].append(_saved(page, [item.values for item in result.items]))
    return result


site.learn_site = _noting_learn_site


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    _of_test.clear()
    try:
        yield
        _cases[item.name] = list(_of_test)
    finally:
        PageReader.read = _read  # type: ignore[method-assign]


def pytest_sessionfinish() -> None:
    folder = Path(os.environ["CASES"])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tests.json").write_text(json.dumps(_cases), encoding="utf-8")
