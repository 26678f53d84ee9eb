"""How a locale writes numbers and dates. The answers are CLDR's; common ones are listed here, since babel loads slowly.

A locale is whatever a site file or a page says, so it may be None or junk. Then nothing is known.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

COMMON = {
    # The decimal mark, the marks that group thousands, and the order of a date in digits.
    **dict.fromkeys(["en_US"], (".", ",", "mdy")),
    **dict.fromkeys(["en_GB", "en_AU", "en_IN", "es_MX"], (".", ",", "dmy")),
    **dict.fromkeys(["ja", "ja_JP", "ko", "ko_KR", "zh", "zh_CN", "zh_TW"], (".", ",", "ymd")),
    **dict.fromkeys(["de", "de_DE", "es", "es_ES", "it", "it_IT", "nl", "nl_NL", "pt", "pt_BR"], (",", ".", "dmy")),
    **dict.fromkeys(["fr", "fr_FR", "pl", "pl_PL", "ru", "ru_RU"], (",", "", "dmy")),
    # English speakers agree on numbers, but not on dates.
    **dict.fromkeys(["en", "en_CA"], (".", ",", "")),
}
WIDESPREAD = ("de", "fr", "es", "pt", "it", "nl", "pl", "cs", "hr", "ru", "uk", "tr", "sv", "id", "zh", "ja", "ko")
"""The languages that are tried on words that the declared one does not have."""
_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?(?![a-z\d])", re.I | re.A)
_ENGLISH_MONTHS = "january february march april may june july august september october november december"
MONTHS = {
    **{name[:length]: number for number, name in enumerate(_ENGLISH_MONTHS.split(), 1) for length in (None, 3)},
    "sept": 9,
}
_VARIANTS = str.maketrans(
    {
        **dict.fromkeys("\u200b\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069\ufeff\u00ad"),
        **dict.fromkeys("’‘ʼ٬", "'"),
        **dict.fromkeys("‐‑‒﹣", "-"),
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
    }
)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")


def plain(text: str) -> str:
    """The text with ASCII digits, single spaces, and no invisible marks."""
    if not text.isascii():
        text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text.translate(_VARIANTS))
    return " ".join(text.split())


@lru_cache(maxsize=256)
def _names(locale: str | None) -> tuple[str, ...]:
    """Its names in CLDR, from the most exact to the bare language."""
    tag = _TAG.match(locale or "")
    if not tag or (code := tag[1].lower()) == "und":
        return ()
    script = (tag[2] or "").title()
    region = (tag[3] or "").upper().replace("UK", "GB")
    if code == "zh" and not script and region in ("HK", "MO", "SG"):
        script = "Hans" if region == "SG" else "Hant"
    variants = [(code, script, region), (code, script), (code, region), (code,)]
    return tuple(dict.fromkeys("_".join(filter(None, parts)) for parts in variants))


def language(locale: str | None) -> str | None:
    names = _names(locale)
    return names[-1] if names else None


@lru_cache(maxsize=256)
def _cldr(locale: str | None) -> "Locale | None":
    if not (names := _names(locale)):
        return None
    from babel import Locale, localedata

    return next((Locale.parse(name) for name in names if localedata.exists(name)), None)


@lru_cache(maxsize=256)
def conventions(locale: str | None) -> tuple[str, str, str]:
    """As in COMMON. What is not known is empty."""
    names = _names(locale)
    if names and names[0] in COMMON:
        return COMMON[names[0]]
    found = _cldr(locale)
    return (COMMON.get(str(found)) or cldr_conventions(str(found))) if found else ("", "", "")


def cldr_conventions(name: str) -> tuple[str, str, str]:
    from babel import Locale

    locale = Locale.parse(name)
    decimal = locale.number_symbols["latn"]["decimal"]
    # Austria groups with a space, but its sites also write as Germany's do.
    groups = {one.number_symbols["latn"]["group"] for one in (locale, Locale.parse(locale.language))}
    fields = re.findall("[dmy]", re.sub("'.*?'", "", locale.date_formats["short"].pattern).lower())
    return decimal, "".join(groups & {".", ","} - {decimal}), "".join(dict.fromkeys(fields))


def month_number(word: str, locale: str | None) -> int | None:
    """The month that a lower-case word names in the locale, in English, or alike in all widespread languages."""
    if word in MONTHS and language(locale) in (None, "en"):
        return MONTHS[word]
    return _months(locale).get(word) or MONTHS.get(word) or (_widespread_months().get(word) if word[2:] else None)


@lru_cache(maxsize=256)
def _months(locale: str | None) -> dict[str, int]:
    found = _cldr(locale)
    if not found:
        return {}
    names = [
        (re.sub(r"^(?:de |d')|[.॰׳]$", "", plain(name).replace("İ", "i").lower()), number)
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in found.months[context][width].items()
    ]
    shortened = [(name[:length], number) for name, number in names for length in (3, 4) if name.isalpha()]
    return _agreed(shortened) | _agreed(names)


@cache
def _widespread_months() -> dict[str, int]:
    return _agreed([entry for code in WIDESPREAD for entry in _months(code).items()])


def _agreed(names: list[tuple[str, int]]) -> dict[str, int]:
    numbers = dict(names)
    disputed = {name for name, number in names if numbers[name] != number}
    return {name: number for name, number in numbers.items() if name not in disputed}


@lru_cache(maxsize=256)
def scales(locale: str | None, leading: bool = False) -> dict[str, int]:
    """The locale's lower-case words for thousands, millions and so on, after or before a number, with factors."""
    if not (found := _cldr(locale)):
        return {}
    factors = {
        (int(size) // 10 ** (pattern.pattern.partition(";")[0].count("0") - 1), word)
        for width in ("short", "long")
        for sizes in found.compact_decimal_formats[width].values()
        for size, pattern in sizes.items()
        if "0" in pattern.pattern
        and (word := plain((pattern.prefix if leading else pattern.suffix)[0]).lower().replace("'", "").rstrip("."))
    }
    return {word: factor for factor, word in sorted(factors, reverse=True)}


@lru_cache(maxsize=256)
def day_periods(locale: str | None) -> dict[str, str]:
    """The locale's lower-case words for parts of the day, each with its CLDR name, such as `pm` or `evening1`."""
    if language(locale) in (None, "en") or not (found := _cldr(locale)):
        return {"morning": "am", "afternoon": "pm", "evening": "pm", "night": "night1", "midnight": "midnight"}
    periods = [entry for width in ("wide", "abbreviated") for entry in found.day_periods["format"][width].items()]
    return {plain(word).lower(): name for name, word in sorted(periods, key=lambda entry: entry[0] in ("am", "pm"))}
