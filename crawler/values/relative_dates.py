"""Dates counted from now: `3 hours ago`, `in 2 days`, `yesterday at 14:30`. Other languages are translated first."""

import re
from calendar import monthrange
from collections import Counter
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from crawler.values import locales
from crawler.values.clock import TIME, ParsedTime, with_time

_UNITS = {
    "s|secs?|seconds?": ("seconds", 1),
    "m|mins?|minutes?": ("seconds", 60),
    "h|hrs?|hours?": ("seconds", 3600),
    "d|days?": ("days", 1),
    "w|wks?|weeks?": ("days", 7),
    "mos?|months?": ("months", 1),
    "y|yrs?|years?": ("months", 12),
}
DAY_SECONDS = 86_400
_SECONDS = {"seconds": 1, "days": DAY_SECONDS, "months": 31 * DAY_SECONDS}
_LEAST_PRECISION = 300
_COUNTS = {"a": 1, "an": 1} | {
    word: count
    for count, word in enumerate(["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1)
}
_AMOUNT = rf"(\d{{1,6}}(?:\.\d\d?)? ?|(?:{'|'.join(_COUNTS)}) )({'|'.join(_UNITS)})(?![a-z])\.?"
_AMOUNTS = rf"(?:{_AMOUNT}(?:,? (?:and )?)?){{1,4}}"
_PHRASE = re.compile(
    rf"(?<![\w.,/–-])(?<!half )(?<!\d to )(?<!ty )(?:(?P<past>{_AMOUNTS})ago\b|in (?P<future>{_AMOUNTS})"
    r"|(?P<day>(?:day before )?yesterday|today|(?:day after )?tomorrow)\b"
    r"|(?:^now$|just now|(?:a few |a )?(?:seconds|moments?) ago)\b)",
    re.I,
)
_NAME_WITH_TODAY = re.compile(r"\b[A-Z]\w+(?<!ed) (?:Today|TODAY)$")
_DAYS = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}
fetched_at: ContextVar[float | None] = ContextVar("fetched_at", default=None)
"""Set while a kept page is read again, whose now is when it was fetched."""


def now() -> datetime:
    then = fetched_at.get()
    return datetime.now(UTC) if then is None else datetime.fromtimestamp(then, UTC)


def read_relative(text: str, locale: str | None, timezone: str) -> ParsedTime | None:
    phrase = _PHRASE.search(text) or _translated_phrase(text, locales.language(locale))
    if not phrase:
        return None
    rest = f"{phrase.string[: phrase.start()]} {phrase.string[phrase.end() :]}"
    if phrase["day"] and _NAME_WITH_TODAY.search(text):
        return None
    is_translated = phrase.string != text
    # "2 days ago, 5 comments" is clear. Elsewhere a further number may be a part that was not understood.
    if _PHRASE.search(rest) or ((is_translated or not phrase["past"]) and re.search(r"\d", TIME.sub("", rest))):
        return None
    shift: Counter[str] = Counter(days=_DAYS[phrase["day"].lower()] if phrase["day"] else 0)
    steps = []
    for count, unit in re.findall(_AMOUNT, (phrase["past"] or phrase["future"] or "").lower()):
        name, size = next(value for names, value in _UNITS.items() if re.fullmatch(names, unit))
        steps.append(size * _SECONDS[name])
        shift[name] += round((_COUNTS.get(count.strip()) or float(count)) * size) * (-1 if phrase["past"] else 1)
    # Hours pass whatever the clocks do; days and months are counted on the calendar.
    moment = (now() + timedelta(seconds=shift["seconds"])).astimezone(ZoneInfo(timezone))
    if shift["days"] or shift["months"]:
        year, month = divmod(moment.year * 12 + moment.month - 1 + shift["months"], 12)
        moment = moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))
        moment += timedelta(days=shift["days"])
    # Translated, "gestern" is "1 day ago".
    names_a_day = phrase["day"] or (is_translated and " day" in phrase[0] and not re.search(r"\d", text))
    if names_a_day or (TIME.search(rest) and not shift["seconds"]):
        reading = with_time(datetime(moment.year, moment.month, moment.day), rest, locale)
        return reading if TIME.search(rest) else reading._replace(precision=DAY_SECONDS, is_named_day=True)
    # Sites round, and cache their pages, so "just now" may be minutes old.
    return ParsedTime(moment, precision=max(min(steps, default=0), _LEAST_PRECISION))


@lru_cache(maxsize=4096)
def _translated_phrase(text: str, language: str | None) -> re.Match[str] | None:
    if language == "en" or not re.search(r"[^\W\d_]", text):
        return None
    if language is None and re.search(r"\s\d+$", text):  # in the languages that are tried, a unit follows its amount
        return None
    from dateparser.conf import settings
    from dateparser.data import language_order
    from dateparser.languages.loader import default_loader

    code = {"no": "nb", "iw": "he"}.get(language or "", language)
    declared = [code, "zh-Hant"] if code == "zh" else [code] if code in language_order else []
    for candidate in declared or locales.WIDESPREAD:
        translator = default_loader.get_locale(candidate)
        if declared or translator.is_applicable(text, settings=settings):
            english = locales.plain(translator.translate(text, settings=settings))
            if phrase := _PHRASE.search(english):
                return phrase
    return None
