"""The signs and words that stand beside a number: currencies, and magnitudes such as `k` and `万`."""

import math
import re
from decimal import Decimal

from crawler.errors import UnreadableError
from crawler.values import locales

_CODES = (
    "AED|ARS|AUD|BDT|BGN|BHD|BRL|BTC|BYN|CAD|CHF|CLP|CNY|COP|CZK|DKK|DZD|EGP|EUR|GBP|GEL|GHS|HKD|HUF|IDR|ILS|INR|IQD|"
    "IRR|ISK|JOD|JPY|KES|KRW|KWD|KZT|LKR|MAD|MXN|MYR|NGN|NOK|NPR|NZD|OMR|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|"
    "SGD|THB|TND|TRY|TWD|UAH|USD|UYU|VND|XAF|XOF|ZAR"
)
_WORDS = "eur|euros?|usd|dollars?|pesos?|kr|kč|zł|ft|lei|tl|rs|rp|rm|s?fr|руб(?:л\\w+)?|грн|лв|дин|din|baht|yen|yuan"
_LETTER = r"[^\W\d_]"
_SYMBOL = r"[$¢£¥֏؋৳฿៛\u20a0-\u20c1﷼￠￡￥￦]"
_NAME = rf"(?<![A-Za-zА-я])(?:{_CODES}|(?i:{_WORDS}))(?![A-Za-zА-я])"
_BEFORE = re.compile(rf"((?:(?<!{_LETTER})[A-Z]{{1,3}})?{_SYMBOL}|{_NAME}|(?<!\w)(?:R|S/))\.?:? ?([-–−]? ?)$")
_AFTER = re.compile(rf"(?:[.:][-–—]{{1,2}})? ?(?:de |d')?({_SYMBOL}|{_NAME}|[元円圓원]|บาท|تومان|ريال|[đр](?!\w))")
_WITHOUT_FRACTIONS = re.compile(r"[¥￥₩￦₫đ円원]|Rp|JPY|KRW|VND|IDR|CLP|HUF|Ft|ISK")

_MAGNITUDES = {
    r"k|thousands?|tsd|tausend|tys|тыс": 10**3,
    r"lakhs?|lacs?": 10**5,
    r"mil(?:l?ion|l[oó]n|jon|joen|yon)(?:s|es?|en|er|i)?|milh(?:ão|ões)|mio|mln|mn|млн|jt": 10**6,
    r"crores?": 10**7,
    r"bn|mil[ljy]?i?ard\w*|mrd|mld|mds|млрд": 10**9,
}
_IN_ENGLISH = {"billion": 10**9, "trillion": 10**12}
_DOUBTFUL = r"mil|cr|(?:b|tr)ill[ió]\w+"
_LISTED_LANGUAGES = (None, "en", "de", "zh", "ja", "ko")
"""Their words are all above, so they need not wait for CLDR to load."""
_HAN = {"百": 100, "千": 10**3, "천": 10**3, **dict.fromkeys("万萬만", 10**4), **dict.fromkeys("亿億억", 10**8)}
_HAN["兆"] = 10**12
_MAGNITUDE = re.compile(
    rf" ?(?:(?P<han>[{''.join(_HAN)}]+)(?![克米瓦卡分])|(?P<letter>[mb])(?![\w/²³])|"
    rf"(?P<word>{'|'.join(_MAGNITUDES)}|{_DOUBTFUL})(?!\w)\.?)",
    re.I,
)


def currency_before(text: str) -> str:
    """The currency that the text ends with, or an empty string."""
    found = text and _BEFORE.search(text, max(0, len(text) - 16))
    return found[1] if found else ""


def currency_after(text: str) -> str:
    found = text and _AFTER.match(without_magnitude(text))
    return found[1] if found else ""


def without_currency(before: str) -> str:
    """The text before an amount, so that `-$` and `$-` both end in the minus."""
    found = _BEFORE.search(before, max(0, len(before) - 16))
    return before[: found.start()] + found[2] if found else before


def without_magnitude(after: str) -> str:
    found = _MAGNITUDE.match(after)
    return after[found.end() :] if found else after


def is_grouped_by(currency: str, mark: str) -> bool:
    """Whether nobody would write three decimals of this currency after this mark."""
    return bool(_WITHOUT_FRACTIONS.fullmatch(currency)) or (mark == "," and currency[-1] in "$£₹R")


def magnitude(after: str, locale: str | None, is_money: bool) -> int | Decimal:
    """What the text after a number multiplies it by."""
    if is_money and after.lstrip().startswith(("¢", "￠")):
        return Decimal("0.01")
    language = locales.language(locale)
    if language not in _LISTED_LANGUAGES and (factor := _local_magnitude(after, locale)):
        return factor
    if not (found := _MAGNITUDE.match(after)):
        if is_money and re.match(r"p\b| ?(?:cents?|ct|pence)\b", after):
            raise UnreadableError("is in hundredths of its currency; use `type: float`")
        return 1
    if found["han"]:
        return math.prod(_HAN[character] for character in found["han"])
    if letter := found["letter"]:
        starts_a_name = found[0][0] == " " and re.match(r"[&-]| [^\W\d]", after[2:]) and not _AFTER.match(after, 2)
        if is_money and not starts_a_name:
            return 10**6 if letter in "mM" else 10**9
        factor = 1 if found[0] in (" m", " b", " B") else None  # metres and bytes
    elif found[0] == " K" and not is_money:  # kelvin
        factor = None
    else:
        word = found["word"].lower()
        factors = (factor for words, factor in _MAGNITUDES.items() if re.fullmatch(words, word))
        factor = next(factors, None) or (_IN_ENGLISH.get(word) if language in (None, "en") else None)
    if factor is None:
        raise _doubtful(found[0])
    return factor


def refuse_hidden_magnitude(before: str, after: str, currency: str, locale: str | None) -> None:
    """`₹25L` may be lakhs or a size, and Swahili puts its magnitudes first: `milioni 2`."""
    if currency.upper() in ("₹", "₨", "RS", "INR", "NPR", "PKR") and re.match(r" ?L\b", after):
        raise _doubtful("L")
    if before and locales.language(locale) not in _LISTED_LANGUAGES:
        for word in before.lower().split()[-1:]:
            if word in locales.magnitudes(locale, leading=True):
                raise _doubtful(word)


def _local_magnitude(after: str, locale: str | None) -> int | None:
    words = after.lower().split(maxsplit=3)[:3]
    if not words or not words[0][0].isalpha() or words[0] in ("m", "k") or _AFTER.match(after):
        return None
    known = locales.magnitudes(locale)
    for length in (3, 2, 1):  # "mil millones" before "mil"
        phrase = " ".join(words[:length]).rstrip(".,;:!)+")
        if factor := known.get(phrase):
            if len(phrase) == 1:  # "t" is also tonnes
                raise _doubtful(phrase)
            return factor
    return None


def _doubtful(word: str) -> UnreadableError:
    return UnreadableError(f"has '{word.strip()}', which may or may not multiply it; pick the digits with `regex`")
