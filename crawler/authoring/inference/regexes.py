"""Regexes that cut a value out of the text around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from crawler.authoring.inference.ranker import Features

_TOKEN = re.compile(r"(?P<number>\d+)|(?P<word>[^\W\d_]+)|(?P<space>\s+)|.")
_LEADING_WORDS = re.compile(r"(?:(?:[^\W\d_]+ ){0,2}[^\W\d_]+\.?\s*[:：#=]|[^\W\d_]+\.?)$")
_LONGEST_CODE = 32


@dataclass(frozen=True)
class Cut:
    regex: str
    features: Features
    wording: str = ""
    """The words that it goes by."""


def escape(text: str) -> str:
    return re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", text)


def shape(text: str) -> str:
    """Equal for texts that are built alike, as two prices or two phone numbers."""
    return re.sub(r"[^\W\d_][^\d]*", "a", re.sub(r"\d[\d,.]*", "0", text))[:12]


def pattern_of(text: str) -> str | None:
    """A regex for values that are built like this number, price or code. None for a text of words."""
    if len(text) > _LONGEST_CODE or not re.search(r"\d", text) or re.search(r"[^\W\d_A-Z]{3}", text):
        return None
    if amount := re.fullmatch(r"([^\w\s]?)\d[\d,]*[.,]\d+", text):
        return escape(amount[1]) + r"\d(?:[\d.,]*\d)?"
    return "".join(map(_token_pattern, _TOKEN.finditer(text)))


def _token_pattern(token: re.Match[str]) -> str:
    if token["word"]:
        return "[A-Z]+" if token[0].isascii() and token[0].isupper() else r"[^\W\d]+"
    return r"\d+" if token["number"] else r"\s+" if token["space"] else escape(token[0])


def edges(text: str, value: str) -> tuple[str, str] | None:
    """The texts before and after the value."""
    found = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.I) or re.search(re.escape(value), text, re.I)
    return (text[: found.start()], text[found.end() :]) if found else None


def cuts(text: str, value: str) -> Iterator[Cut]:
    """Regexes that may give `value` out of `text`."""
    if (around := edges(text, value)) is None:
        return
    before, after = around
    own = pattern_of(text[len(before) : len(text) - len(after)])
    if own:
        yield Cut(own, Features(cut_unanchored=1, cut_any_number=not re.search(r"\d\D+\d", value)))
        if unit := re.match(r"\s*([^\W\d_]+|%)", after):
            yield Cut(rf"({own})\s*{escape(unit[1].removesuffix('s') or 's')}", Features(cut_at_word=1), unit[1])
    for left in _left_edges(before.rstrip()):
        if own:
            yield Cut(f"{left.regex}({own})", left.features, left.wording)
        for right in _right_edges(after):
            yield Cut(left.regex + right.regex, left.features + right.features, left.wording)
        if " " not in value and after.startswith(" "):
            yield Cut(rf"{left.regex}(\S+)", left.features + Features(cut_at_space=1), left.wording)


def _left_edges(before: str) -> Iterator[Cut]:
    if not before:
        yield Cut("^", Features())
        return
    if words := _LEADING_WORDS.search(before):
        last = words[0].split(" ")[-1] if words.start() and words[0][-2:-1] != " " else words[0]
        if last[-1] in ":：#=":
            yield Cut(rf"{escape(last)}\s*", Features(), last)
        else:
            is_lead_in = words.start() == 0 and last.islower()
            yield Cut(rf"\b{escape(last)} ", Features(cut_at_word=1, cut_in_sentence=not is_lead_in), last)
    code = re.search(r"\S*\d\S*(?: \W+)?$", before)
    if code and (pattern := pattern_of(code[0])):
        yield Cut(rf"{'^' if code.start() == 0 else ''}{pattern}\s*", Features(cut_at_code=1))
    if " " not in before:
        yield Cut(r"^\S+\s+", Features(cut_at_space=1, cut_by_count=1))
    if not before[-1].isalnum():
        mark = escape(before[-1])
        if before[-2:-1] == " ":
            mark = f" {mark}"
        yield Cut(rf"{mark}\s*", Features(cut_at_mark=1))
        yield Cut(rf".*{mark}\s*", Features(cut_at_mark=1, cut_from_end=1))
        if (count := len(re.findall(mark, before))) > 1:
            yield Cut(rf"^(?:.*?{mark}){{{count}}}\s*", Features(cut_at_mark=1, cut_by_count=1))


def _right_edges(after: str) -> Iterator[Cut]:
    """Each begins with the group for the value."""
    rest = after.lstrip()
    if not rest:
        yield Cut("(.+)", Features())
        return
    gap = " " if rest != after else ""
    if not rest[0].isalnum():
        mark = gap + escape(rest[0])
        yield Cut(f"(.+?)(?:{mark}|$)", Features(cut_at_mark=1))
        yield Cut(f"(.+){mark}", Features(cut_at_mark=1, cut_from_end=1))
    code = re.match(r"\W*(?:[^\W\d]+\.? ?)??\d+(?:[-/.]\d+)*", after)
    if code:
        yield Cut(f"(.+?){''.join(map(_token_pattern, _TOKEN.finditer(code[0])))}", Features(cut_at_code=1))
    if words := re.match(r"\W*(?:[^\W\d_]+(?: [^\W\d_]+)?:|[^\W\d_]+)", after):
        is_label = words[0].endswith(":")
        yield Cut(f"(.+?){escape(words[0])}", Features(cut_at_word=1, cut_in_sentence=not is_label))
