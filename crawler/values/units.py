"""The currency signs, codes and names that stand beside a number."""

import re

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
_AFTER = re.compile(
    rf"(?:[.:][-–—]{{1,2}})? ?(?:de |d')?"
    rf"((?:US|CA|AU|NZ|HK|MX|NT|[ACRS])?{_SYMBOL}|{_NAME}|[元円圓원]|บาท|تومان|ريال|[đр](?!\w))"
)
_WITHOUT_FRACTIONS = re.compile(r"[¥￥₩￦₫đ円원]|Rp|JPY|KRW|VND|IDR|CLP|HUF|Ft|ISK")
_HUNDREDTHS = re.compile(
    r"p\b| ?(?:(?:cents?|cts?|pence|öre|øre|grosz\w*|коп\w*|paise|centavos?|centimes?|rappen)\b|[角毛])",
    re.I,
)
_RAPPEN = re.compile(r"\d{1,3}(?:[.,]\d\d?)? ?Rp\.")
"""After a larger number, `Rp.` is the rupiah."""


def currency_before(text: str) -> str:
    """The currency that the text ends with, or an empty string."""
    found = text and _BEFORE.search(text, max(0, len(text) - 16))
    return found[1] if found else ""


def currency_after(text: str) -> str:
    found = text and _AFTER.match(text)
    return found[1] if found else ""


def without_currency(before: str) -> str:
    """The text before an amount, so that `-$` and `$-` both end in the minus."""
    found = _BEFORE.search(before, max(0, len(before) - 16))
    return before[: found.start()] + found[2] if found else before


def after_currency(after: str) -> str:
    found = _AFTER.match(after)
    return after[found.end() :] if found else after


def names_hundredths(digits: str, after: str) -> bool:
    return bool(_HUNDREDTHS.match(after) or _RAPPEN.match(digits + after))


def is_grouped_by(currency: str, mark: str) -> bool:
    """Whether nobody would write three decimals of this currency after this mark."""
    return bool(_WITHOUT_FRACTIONS.fullmatch(currency)) or (mark == "," and currency[-1] in "$£₹R")
