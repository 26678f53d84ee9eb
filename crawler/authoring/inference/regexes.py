"""Regexes that cut a value out of the text around it."""

import re
from collections.abc import Iterator

_DELIMITER = r"[|•·,;:()\[\]/–—-]"
_LEADING_WORDS = re.compile(r"(?:(?:[^\W\d_]+ ){0,2}[^\W\d_]+\.?\s*[:：#=]|[^\W\d_]+)$")


def escape(text: str) -> str:
    return re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", text)


def shape(text: str) -> str:
    """Equal for texts that are built alike, as two prices or two phone numbers."""
    return re.sub(r"[^\W\d_][^\d]*", "a", re.sub(r"\d[\d,.]*", "0", text))[:12]


def _number_pattern(value: str) -> str | None:
    if re.fullmatch(r"\d[\d.,]*", value):
        return r"\d+" if value.isdigit() else r"\d[\d.,]*\d"
    if re.fullmatch(r"[\d\s()+./-]{7,}", value):
        return re.sub(r"\d+", lambda run: rf"\d{{{len(run[0])}}}", escape(value))
    return None


def cuts(text: str, value: str) -> Iterator[tuple[str, float, str]]:
    """Regexes that may give `value` out of `text`, each with its cost and the words that it goes by."""
    found = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.I) or re.search(re.escape(value), text, re.I)
    if not found:
        return
    before, after = text[: found.start()].rstrip(), text[found.end() :].lstrip()
    number = _number_pattern(value)
    if number:
        yield number, 2.4 if number.startswith((r"\d+", r"\d[")) else 1.2, ""
    for left, left_cost, wording in _left_edges(before):
        if number and before:
            yield rf"{left}({number})", left_cost + 0.7, wording
        for right, right_cost in _right_edges(after, text[found.end() :].startswith(" ")):
            yield f"{left}({'.+' if not right else '.+?'}){right}", left_cost + right_cost + 0.8, wording
        if " " not in value and after:
            yield rf"{left}(\S+)", left_cost + 3, wording
    if number and (unit := re.match(r"[^\W\d_]+|%", after)):
        yield rf"({number})\s*{escape(unit[0].removesuffix('s') or 's')}", 1.4, unit[0]


def _left_edges(before: str) -> Iterator[tuple[str, float, str]]:
    if not before:
        yield "^", 0, ""
        return
    if words := _LEADING_WORDS.search(before):
        is_label = not words[0][-1].isalpha()
        last = words[0].split(" ")[-1] if words.start() and is_label and words[0][-2:-1] != " " else words[0]
        is_all = words.start() == 0
        yield (
            rf"{escape(last)}\s*" if is_label else rf"\b{escape(last)} ",
            0 if is_label else 3 - 2 * (is_all and words[0].islower()),
            last,
        )
    if not before[-1].isalnum():
        mark = escape(before[-1])
        yield rf"{mark}\s*", 1.4, ""
        yield rf".*{mark}\s*", 1.6, ""
        if before.count(before[-1]) > 1:
            yield rf"^(?:.*?{mark}){{{before.count(before[-1])}}}\s*", 3, ""


def _right_edges(after: str, is_spaced: bool) -> Iterator[tuple[str, float]]:
    gap = " " if is_spaced else ""
    if not after:
        yield "", 0
    elif not after[0].isalnum():
        cost = 0.8 if re.match(_DELIMITER, after) else 1.4
        yield rf"(?:{gap}{escape(after[0])}|$)", cost
        yield rf"{gap}{escape(after[0])}[^{re.escape(after[0])}]*$", cost + 0.6
    elif words := re.match(r"[^\W\d_]+(?: [^\W\d_]+)?:|[^\W\d_]+", after):
        yield gap + escape(words[0]), 1 if words[0].endswith(":") else 3.5
