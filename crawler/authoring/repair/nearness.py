"""How near a value is to a stored one, from 0 to 1: a long text by its words, and a figure by its size."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from html import unescape
from itertools import pairwise
from typing import Any, TypeGuard

from crawler.authoring.inference.target import NEAR, comparable

SAME_TEXT = 0.95
"""A long text that is this near has come back, with a line more or less."""
MOVED_FIGURES = 1 / 3
"""The share of a field's numbers that may have changed on the site, in a mend that is proven."""
_LONG_TEXT = 30
"""Words. In a shorter text, one other word may make it another value."""
_FEWEST_TEXTS = 3
_CHANGED_FIGURE = 0.9
"""The most for a figure that is not the stored one."""
# Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W_\u0e00-\u0e7f\u3040-\u9fff]+")
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)]?$")
_MARKUP = re.compile(r"<[^<>]*>|\]\([^()\s]*\)")


def nearness(got: Any, stored: Any) -> float:
    if is_figure(got) and is_figure(stored):
        return 1 if got == stored else _CHANGED_FIGURE * _ratio(got, stored)
    if isinstance(got, str) and goes_by_words(stored):
        return shared_words(got, stored)
    if isinstance(got, list) and isinstance(stored, list) and comparable(got) != comparable(stored):
        return SAME_TEXT * (Counter(comparable(got)) == Counter(comparable(stored)))  # in another order
    return float(comparable(got) == comparable(stored))


def same_words(got: Any, stored: Any) -> float:
    return float(shared_words(got, stored) == 1)


def shared_words(got: Any, stored: Any) -> float:
    """The F1 of two texts' pairs of words, tags aside. Single words are shared by any two texts on one subject."""
    theirs = _word_pairs(stored) if isinstance(stored, str) else None
    if not (theirs and isinstance(got, str)) or len(got) < theirs.total() * NEAR:
        return 0
    ours = _word_pairs(got)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def shared_values(got: Any, wanted: Any) -> float:
    """For lists in which order and repeats do not count, as in a page's links."""
    if not (isinstance(got, list) and isinstance(wanted, list)):
        return 0
    return len(set(got) & set(wanted)) / len({*got, *wanted})


def comes_back(got: Any, stored: Any) -> bool:
    return got == stored or nearness(got, stored) >= SAME_TEXT or comes_back_in_order(got, stored)


def comes_back_in_order(got: Any, stored: Any) -> bool:
    is_as_long = isinstance(stored, list) and isinstance(got, list) and len(got) == len(stored)
    return is_as_long and all(map(comes_back, got, stored))


def most_are_reworded(pairs: Iterable[tuple[Any, Any]]) -> bool:
    """Of values beside their stored ones. A site edits a few texts at a time, but a wrong selector alters them all."""
    return _is_most([not same_words(got, stored) for got, stored in pairs if is_long_text(stored)])


def most_are_padded(pairs: Iterable[tuple[Any, Any]]) -> bool:
    """Whether most long texts have all their stored words and more, as when a byline or tags are taken in."""
    texts = [(got, stored) for got, stored in pairs if is_long_text(stored) and isinstance(got, str)]
    return _is_most([Counter(_words(got)) > Counter(_words(stored)) for got, stored in texts])


def _is_most(texts: list[bool]) -> bool:
    return len(texts) >= _FEWEST_TEXTS and 2 * sum(texts) > len(texts)


def is_cut_short(got: Any, stored: Any) -> bool:
    """Whether it is only the stored text's beginning and an ellipsis, as in a narrow column."""
    cut = _ELLIPSIS.search(got) if isinstance(got, str) and isinstance(stored, str) and got != stored else None
    return cut is not None and comparable(stored).startswith(comparable(got[: cut.start()]))


def is_figure(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_long_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) > _LONG_TEXT and _word_pairs(value).total() >= _LONG_TEXT


def goes_by_words(value: Any) -> bool:
    """A long text does, and so does HTML, whose tags a redesign changes."""
    is_html = isinstance(value, str) and value.startswith("<") and value.endswith(">")
    return bool(_word_pairs(value)) if is_html else is_long_text(value)


def _ratio(one: float, other: float) -> float:
    if one * other <= 0:
        return 0
    return min(one / other, other / one)


@lru_cache(maxsize=64)
def _word_pairs(text: str) -> Counter[tuple[str, str]]:
    return Counter(pairwise(["", *_words(text)]))


def _words(text: str) -> list[str]:
    return _WORD.findall(comparable(unescape(_MARKUP.sub(" ", text))))
