"""Where two values differ, in few enough words for a table's cell."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

from crawler.export.shapes import as_text

_SHOWN_WHOLE = 80
_CONTEXT = 30
_DIFFERENCE = 150
_MOST_DIFFERENCES = 8
_MOST_WORDS_COMPARED = 2000
"""Comparing takes quadratic time. Beyond this, all between the first and last difference counts as one."""
_WORD = re.compile(r"\w{1,20}|\s+|.")


@dataclass(frozen=True)
class Piece:
    text: str
    differs: bool


def differences(old: Any, new: Any) -> tuple[list[Piece], list[Piece]] | None:
    """Both values, cut down to what differs and what stands around it. None where they are best shown as they are."""
    old_text = _text_of(old)
    new_text = _text_of(new)
    if not (old_text and new_text) or max(len(old_text), len(new_text)) <= _SHOWN_WHOLE:
        return None
    old_side: list[Piece] = []
    new_side: list[Piece] = []
    stretches = _stretches(_WORD.findall(old_text), _WORD.findall(new_text))
    for place, (was, now) in enumerate(stretches[: 2 * _MOST_DIFFERENCES + 1]):
        if was == now:
            start = 0 if place == 0 else _CONTEXT
            end = 0 if place == len(stretches) - 1 else _CONTEXT
            old_side.append(Piece(_ends_of(was, start, end), differs=False))
            new_side.append(old_side[-1])
        else:
            old_side.append(Piece(_ends_of(was, _DIFFERENCE, _DIFFERENCE), differs=True))
            new_side.append(Piece(_ends_of(now, _DIFFERENCE, _DIFFERENCE), differs=True))
    if stretches[2 * _MOST_DIFFERENCES + 1 :]:
        for side in (old_side, new_side):
            side.append(Piece(" … and more differences", differs=False))
    return old_side, new_side


def _text_of(value: Any) -> str:
    if value is None:
        return ""
    return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _stretches(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    """Both texts side by side, cut where they begin and cease to differ."""
    head = _common_start(old, new)
    old = old[len(head) :]
    new = new[len(head) :]
    tail = _common_start(old[::-1], new[::-1])[::-1]
    old = old[: len(old) - len(tail)]
    new = new[: len(new) - len(tail)]
    middle = [(old, new)]
    if max(len(old), len(new)) <= _MOST_WORDS_COMPARED:
        steps = SequenceMatcher(str.isspace, old, new).get_opcodes()
        middle = [(old[slice(*step[1:3])], new[slice(*step[3:5])]) for step in steps]
    return [("".join(was), "".join(now)) for was, now in [(head, head), *middle, (tail, tail)]]


def _common_start(old: list[str], new: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))]


def _ends_of(text: str, start: int, end: int) -> str:
    """That many characters from its start and from its end."""
    return text if len(text) <= start + end + 3 else f"{text[:start]}…{text[len(text) - end :]}"
