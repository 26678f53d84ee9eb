"""Finds the dates that are written like an example. In a list that was typed by hand, they alone mark the rows."""

import re
from dataclasses import dataclass
from functools import cache

from crawler.authoring.inference.locations import locations_in
from crawler.documents.page import Page
from crawler.loaders.queries import Scope
from crawler.values import locales

_IN_DIGITS = re.compile(
    r"(?<![\d.])(?:[12]\d{3}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:(?:19|20)\d\d|\d\d))(?!\d|\.\d)"
)
_EAST_ASIAN = r"(?:\d{4}\s*[年년]\s*)?\d\d?\s*[月월]\s*\d\d?\s*[日일]"
_WEEKDAY = r"(?:[^\W\d]+\.?,?\s+)?"
_TIME = r"(?:\D{1,6}\d\d?(?::\d\d)*\s*[ap]\.?m\b\.?|\D{1,6}\d\d?(?::\d\d)+)?"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
_AND = r"(?:\s*[,&]\s*|,? and )"
_AFTER_DAY = r"(?=$|[,;&)]|\s+(?:and\b|&|\d))"
"""What may follow a day, and not an hour or a house number."""
_MOST_WORDS_BESIDE = 4


@dataclass(frozen=True)
class DateFormat:
    day: str
    """A regex for the day alone."""
    whole: str | None
    """One for all of the example, with its weekday and time. None where the example holds more than that."""

    def several_days_in(self, text: str) -> str | None:
        """As in "March 3 and 17" or "3, 17 March", where only one of the days has its month."""
        later = rf"(?:{self.day})(?<!\d{{4}})(?:{_AND}|\s+){_DAY}{_AFTER_DAY}"
        earlier = rf"(?<![\w:./-]){_DAY}{_AND}(?=\d)(?:{self.day})"
        found = re.search(earlier if self.day.startswith(r"\b\d") else later, text, re.I)
        return found[0] if found and re.search(r"[^\W\d]{3}", found[0]) else None


def date_format(example: str, page: Page) -> DateFormat | None:
    """None unless the example is a date."""
    for day in _day_regexes(example, page):
        found = re.search(day, example, re.I)
        if not found or len(re.findall(r"[^\W\d]{3,}", example.replace(found[0], ""))) > _MOST_WORDS_BESIDE:
            continue
        whole = _WEEKDAY * bool(found.start()) + day + _TIME * (found.end() < len(example))
        flags = "(?i)" if re.search("[a-z]{3}|ap]", whole) else ""
        return DateFormat(day, flags + whole if re.fullmatch(whole, example, re.I) else None)
    return None


def _day_regexes(example: str, page: Page) -> list[str]:
    if not re.search(r"\d", example):
        return []
    if found := _IN_DIGITS.search(example):
        mark = f"[{found[1] or found[2]}]".replace("[-]", "-").replace("[/]", "/")
        day = rf"\d{{4}}{mark}\d\d?{mark}\d\d?" if found[1] else rf"\d\d?{mark}\d\d?{mark}\d{{2,4}}"
        return [rf"(?<!\d){day}"]
    regexes = [_EAST_ASIAN]
    months = [word for word in re.findall(r"[^\W\d]{3,}", example.lower()) if locales.month_number(word, page.language)]
    for language in (locales.language(page.language) or "en", "en", *locales.WIDESPREAD) if months else ():
        starts = _month_starts(language)
        if any(word[:3] in starts for word in months):
            month = rf"(?:{'|'.join(starts)})\w*\.?"
            regexes.append(rf"\b{month}\s+\d\d?(?:st|nd|rd|th)?\b(?:,?\s+\d{{4}})?")
            regexes.append(rf"\b\d\d?\S{{0,2}}\s*(?:of |de )?{month}(?:[, -]+(?:de )?\d{{4}})?")
            break
    return regexes


def strptime_format(example: str, page: Page) -> str | None:
    """For a date in digits, if its own day or the page's other dates show whether day or month comes first."""
    found = re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?:(,? +)\d\d?:\d\d(:\d\d)?( ?)([AaPp][Mm])?)?", example)
    if not found:
        return None
    _, mark, _, year, gap, seconds, space, half = found.groups()
    same = re.compile(rf"(?<![\w./-])(\d\d?)[{mark}](\d\d?)[{mark}]\d{{{len(year)}}}(?![\d/])")
    shown = " ".join(one.text for one in locations_in(Scope(page)) if one.kind == "json") if page.is_data else page.text
    pairs = [(int(first), int(second)) for first, second in same.findall(f"{example} {shown}")]
    day_first = any(first > 12 for first, _ in pairs)
    month_first = any(second > 12 for _, second in pairs)
    if day_first == month_first:
        return None
    day = mark.join([*(("%d", "%m") if day_first else ("%m", "%d")), "%Y" if len(year) == 4 else "%y"])
    return day + (f"{gap}{'%I' if half else '%H'}:%M{':%S' * bool(seconds)}{f'{space}%p' * bool(half)}" if gap else "")


@cache
def _month_starts(language: str) -> tuple[str, ...]:
    from babel import Locale, localedata

    months = Locale.parse(language).months["format"]["wide"].values() if localedata.exists(language) else ()
    return tuple(dict.fromkeys(name.lower().removeprefix("de ")[:3] for name in months))
