"""The types `int`, `float` and `price`. A text that could mean two numbers is refused."""

import math
import re
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from crawler.errors import UnreadableError
from crawler.values import locales, scales, units

MAX_LENGTH = 1000
_INT_LIMIT = 2**63
_SIMPLE = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,2})?")
_SIMPLE_PRICE = re.compile(
    r"(?:[$£€¥]\s?)?(\d{1,15}|[1-9]\d{0,2}([.,\s])\d{3}(?=[.,]\d\d(?!\d))(?!\2))(?:[.,](\d\d))?(?:\s?[$£€])?"
)
_NUMBER = re.compile(
    r"(?:[1-9]\d{0,2}(?:[ ']\d{3}(?!\d))+|(?<![\w.,)])[.,]\d+|\d+)(?:[.,'٫]\d+)*(?P<exponent>[eE][-+]?\d{1,3}(?!\w))?"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(\D)(?:\d{3}\1)*\d{3}|[1-9]\d?(?:,\d\d)+,\d{3}")
_MINUS = re.compile(r"(?:(?<![A-Za-z\d.,%)-])[-–]|− ?)$")
_MAYBE_MINUS = re.compile(
    r"(?:(?:^|: )(?:—|[-–] |(?:moins|menos|meno|negative) )|\b(?:minus|минус) "
    r"|[负負]|(?:[⁻▼▽]|零下|マイナス|마이너스|영하) ?)$",
    re.I,
)
_MAYBE_MINUS_AFTER = re.compile(r"[-−]$|.{0,12}\b(?:below zero|unter null|sous zéro|bajo cero)", re.I)
_MASKED = re.compile(r"\d(?:[.,]\d?|\*[.,])[xX*?]{2}(?![A-WYZ])")
_AREA_UNIT = re.compile(r"(?:^|[\W\d])(?:[ck]?m|ft)$")
_OUT_OF = re.compile(r" ?/ ?(?:5|10|100)(?:[.,]0)?| (?:out of|of|von|sur|de|su|van|av|af|z|из) [\d.,]+", re.I)
_FRACTION = re.compile(r" ?[¼-¾⅐-⅞]|[.,]? ?[⁰¹²³⁴-⁹]|[⁄^⁻]")
_RAISED = re.compile(
    r"(?<![\d.,])(?P<number>\d++(?:[.,' ]\d++)*+)(?P<mark>[.,]?) ?"
    r"(?P<raised>[(\[⁽]?[⁰¹²³⁴-⁹]++(?:,[⁰¹²³⁴-⁹]++)*+[)\]⁾]?)"
)
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_NOTE_IN_BRACKETS = re.compile(r"(?<=\S)\[(?:note )?\d{1,3}\]")
_COUNT_IN_BRACKETS = re.compile(r"\D*[^\W\d]{2}:?\[\d+\]\D*")
_RANGE_WORD = re.compile(r" ?[-–—~〜] ?| (?:to|bis|à|a|tot|до) ")
_AND = re.compile(r",? ?| (?:and|und|et|y|e|и) ")
_SPACED = re.compile(r"\d+ \d+")
_CENTS_APART = re.compile(r" ?[.,]? ?|[:·]")
_ALTERNATIVE = re.compile(r"/| (?:or|and|oder|und|ou|et|o|y|e|или|и) ")
_SPREADSHEET_ERROR = re.compile(r"#¡?[^\W\d]+/0!|(?:Err|Fehler):\s?[57]\d\d\b")
_DURATION = re.compile(r"\bP(?:T[\d.,]+[HMS]|\d+[YMWD])(?:T|[\d.,]+[YMWDHS])*\b")
_SEVERAL = "holds several {}s; pick one with `regex`"


class _Number(NamedTuple):
    """A number as it is written, with the text up to its neighbours."""

    digits: str
    exponent: str
    before: str
    after: str
    is_first: bool
    is_last: bool
    factor: int = 1
    """Of the scale words that followed it. `after` no longer holds them."""


def to_int(value: Any, locale: str | None) -> int:
    if type(value) is str and len(value) < 19 and value.isdecimal():
        return int(value)
    number = _read(value, locale)
    if number != int(number):
        raise UnreadableError("is not a whole number; use `type: float`")
    if not -_INT_LIMIT <= number < _INT_LIMIT:
        raise UnreadableError("is too large for an int; keep it as text")
    return int(number)


def to_float(value: Any, locale: str | None) -> float:
    if type(value) is str and _SIMPLE.fullmatch(value):
        return float(value)
    return _finite(_read(value, locale))


def to_price(value: Any, locale: str | None) -> float:
    if type(value) is not str:
        return _finite(_from_json(value, "price"))
    if simple := _SIMPLE_PRICE.fullmatch(value):
        whole, mark, cents = simple.groups("")
        return float(f"{whole.replace(mark, '')}.{cents}")
    return _read_price(_short(value, "price"), locale)


@lru_cache(maxsize=4096)
def _read_price(text: str, locale: str | None) -> float:
    numbers = _numbers_in(text, "price", locale)
    if any(units.names_hundredths(number.digits, number.after) for number in numbers):
        raise UnreadableError("is in hundredths of its currency, or partly; use `type: float` or `process`")
    prices = _beside_currency(numbers, locale)
    if not prices:
        amounts = [number for number in numbers if not number.after.lstrip().startswith("%")]
        prices = {_value(number, locale, currency="") for number in amounts}
    if len(prices) != 1:
        raise UnreadableError(_SEVERAL.format("price") if prices else "is not a price")
    return _finite(prices.pop())


def _finite(number: Decimal) -> float:
    if math.isinf(result := float(number)):
        raise UnreadableError("is too large for a number")
    return result


def _from_json(value: Any, kind: str) -> Decimal:
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return Decimal(value)
    raise UnreadableError(f"is not a {kind}")


def _read(value: Any, locale: str | None) -> Decimal:
    return _read_text(_short(value, "number"), locale) if isinstance(value, str) else _from_json(value, "number")


@lru_cache(maxsize=4096)
def _read_text(text: str, locale: str | None) -> Decimal:
    numbers = _numbers_in(text, "number", locale)
    values = [_value(number, locale) for number in numbers]
    is_score = len(values) == 2 and values[0] <= values[1] and _OUT_OF.fullmatch(numbers[0].after + numbers[1].digits)
    if len(values) > 1 and not is_score:
        raise UnreadableError(_SEVERAL.format("number"))
    return values[0]


def _short(text: str, kind: str) -> str:
    if len(text) > MAX_LENGTH:
        raise UnreadableError(f"is too long for a {kind}; narrow it with `regex`")
    return text


def _numbers_in(text: str, kind: str, locale: str | None) -> list[_Number]:
    if _SPREADSHEET_ERROR.search(text):
        raise UnreadableError("is a spreadsheet's error")
    if _DURATION.search(text):
        raise UnreadableError("is a duration; pick its hours or minutes with `regex`")
    text = re.sub(r"(?<=\d),[-–—]{1,2}(?!\d)", ",00", locales.plain(text))
    text = re.sub(r"(?<=\d):(?=\d\d ?kr\b)", ",", text) if kind == "price" else text  # as Swedish shops write it
    text = _RAISED.sub(lambda raised: _without_raised(raised, kind), text) if not text.isascii() else text
    if "[" in text and not _COUNT_IN_BRACKETS.fullmatch(text):
        text = _NOTE_IN_BRACKETS.sub("", text)
    if kind == "price" and _MASKED.search(text):
        raise UnreadableError("has digits that are masked")
    matches = [match for match in _NUMBER.finditer(text) if not _is_part_of_a_unit(match)]
    if not matches:
        raise UnreadableError(f"is not a {kind}")
    numbers = []
    start = 0
    for match, following in zip(matches, [*matches[1:], None], strict=True):
        exponent = match["exponent"] or ""
        before, after = text[start : match.start()], text[match.end() : following.start() if following else None]
        number = _Number(match[0].removesuffix(exponent), exponent, before, after, not start, not following)
        numbers.append(number)
        start = match.end()
    return _with_scales(numbers, kind, locale)


def _is_part_of_a_unit(number: re.Match[str]) -> bool:
    """As the 2 of `m2`."""
    return number[0] in ("2", "3") and bool(_AREA_UNIT.search(number.string[: number.start()]))


def _without_raised(raised: re.Match[str], kind: str) -> str:
    """Raised digits are cents in `$19⁹⁹` and a footnote's in `1,200¹`. What is unclear, or a power, stays."""
    number = raised["number"]
    mark = raised["mark"]
    digits = raised["raised"].translate(_LOWERED)
    has_decimals = re.search(r"[.,]\d\d?$", number)
    if len(digits) == 2 and digits.isdigit() and not has_decimals:
        if not mark and (kind != "price" or "10" <= digits <= "19"):
            return raised[0]
        return number + (mark or ("," if "." in number else ".")) + digits
    is_plain_note = len(digits) < 3 or not digits.isdigit()
    may_be_power = kind != "price" and digits.isdigit() and (len(number) < 4 or (has_decimals and digits in "23"))
    is_tenth_of_cent = has_decimals and digits == "9"  # as fuel is priced
    return number + " " if is_plain_note and not (mark or may_be_power or is_tenth_of_cent) else raised[0]


def _with_scales(numbers: list[_Number], kind: str, locale: str | None) -> list[_Number]:
    """Each with its scale words read, and the parts of `1億2000万` or `2 million 500 thousand` added up."""
    scaled: list[_Number] = []
    room = 0
    for number in numbers:
        is_money = bool(units.currency_before(number.before)) or (kind == "price" and len(numbers) == 1)
        factor, after = scales.read_scale(number.after, locale, is_money=is_money or _has_currency(number))
        number = number._replace(factor=factor, after=after, before=scaled[-1].after if scaled else number.before)
        if room > 1 and _AND.fullmatch(number.before):
            digits = (
                number.digits.replace(",", "")
                if room % 10**4 == 0 and _GROUPED.fullmatch(number.digits)
                else number.digits
            )
            first = scaled[-1]
            part = int(digits) * factor if digits.isdigit() else room
            # Said aloud, 3万5 is 35000 and 2億5000 is 250 million.
            is_whole_part = factor > 1 or (room == 10**4 and len(number.digits) > 2)
            if not (first.digits.isdigit() and part < room and is_whole_part) or number.before.strip():
                raise UnreadableError(_SEVERAL.format(kind))
            total = str(int(first.digits) * first.factor + part)
            scaled[-1] = first._replace(digits=total, factor=1, after=after, is_last=number.is_last)
        else:
            scaled.append(number)
        room = factor
    return scaled


def _has_currency(number: _Number) -> bool:
    """After one word at most. In `2 for $5` the sign is the next number's."""
    if units.currency_after(number.after):
        return True
    if not number.is_last and units.currency_before(number.after):
        return False
    return bool(units.currency_after(re.sub(r"^ ?[^\W\d]+\.?(?= ?\S+$)", "", number.after)))


def _beside_currency(numbers: list[_Number], locale: str | None) -> set[Decimal]:
    leading = [units.currency_before(number.before) for number in numbers]
    trailing = [units.currency_after(number.after) for number in numbers]
    for index, (left, right) in enumerate(pairwise(numbers)):
        sign = trailing[index]
        if not sign or sign != leading[index + 1] or left.after.count(sign) > 1:
            continue
        if left.after == sign and len(numbers) == 2 and len(right.digits) == 2 and left.digits.isdigit():
            cents = left._replace(digits=f"{left.digits}.{right.digits}", after=right.after)  # 19€99
            return {_value(cents, locale, sign)}
        # A sign between two numbers belongs to the one that it touches, or that has no other.
        has_its_own = right.is_last and bool(trailing[index + 1])
        if leading[index] or (left.after.endswith(sign) and not left.after.startswith(sign) and not has_its_own):
            trailing[index] = ""
        elif has_its_own or (left.after.startswith(sign) and not left.after.endswith(sign)):
            leading[index + 1] = ""
    prices = set()
    for index, number in enumerate(numbers):
        if sign := leading[index] or trailing[index]:
            if index and not leading[index]:
                _refuse_if_one_amount(numbers[index - 1], number)
            if not number.is_last and not trailing[index]:
                _refuse_if_one_amount(number, numbers[index + 1])
            if not trailing[index] and _SPACED.fullmatch(number.digits) and re.match(r" ?[^\W\d]", number.after):
                raise UnreadableError(_SEVERAL.format("number"))  # $5 100 g
            prices.add(_value(number, locale, sign))
    return prices


def _refuse_if_one_amount(left: _Number, right: _Number) -> None:
    """Only one of the two has a currency sign, but it may stand for both: `10-20 €`, `$19 99`."""
    between = left.after
    if right.after.lstrip().startswith("%"):
        return
    goes_on = not re.search(r"[.,]\d\d?$", left.digits) and (
        (len(right.digits.lstrip(".,")) == 2 and _CENTS_APART.fullmatch(between))
        or (between in (", ", ". ") and re.match(r"\d{3}(?!\d)", right.digits))
        or (between == " " and right.after in ("/", "⁄"))
    )
    is_alternative = _ALTERNATIVE.fullmatch(between) and (not right.after or units.currency_after(right.after))
    if not between or goes_on or is_alternative or _RANGE_WORD.fullmatch(between):
        raise UnreadableError(_SEVERAL.format("price"))


def _value(number: _Number, locale: str | None, currency: str | None = None) -> Decimal:
    """`currency` is None for what is no price, and empty for a price without a sign."""
    is_scientific = number.exponent and re.fullmatch(r"\d[.,]\d+", number.digits)  # it has no thousands
    digits = number.digits.replace(",", ".") if is_scientific else _with_decimal_point(number.digits, locale, currency)
    value = Decimal(digits + number.exponent)
    sign = currency or units.currency_before(number.before)
    scales.refuse_scale_before(number.before, number.after, sign, locale)
    if currency is not None and number.is_last and number.factor == 1:
        scales.refuse_last_word(number.digits, number.after, currency, locale)
    if _FRACTION.match(number.after) or (sign and re.match(r" ?[⁰¹²³⁴-⁹]{2}", units.after_currency(number.after))):
        raise UnreadableError("has a fraction or raised digits; rewrite them with `process`")
    is_cents = (currency is not None or sign) and number.after.lstrip().startswith(("¢", "￠"))
    value = value * number.factor / (100 if is_cents else 1)
    return -value if (number.before or number.after) and _is_negative(number, currency, locale) else value


def _is_negative(number: _Number, currency: str | None, locale: str | None) -> bool:
    before, after = number.before, number.after
    lead = units.without_currency(before)
    in_brackets = number.is_first and lead.strip() == "(" and after.endswith(")") and (currency or lead != before)
    language = locales.language(locale)
    is_marked = _MAYBE_MINUS.search(lead if number.is_first else "0" + lead) or (
        language == "ja" and lead.rstrip().endswith(("▲", "△"))
    )
    is_cents = (currency is not None or lead != before or units.currency_after(after)) and number.digits[0] in ".,"
    may_be_zero = is_cents and language != "en" and before.endswith(("-", "–"))  # -,99 €
    if in_brackets or is_marked or may_be_zero or (number.is_last and _MAYBE_MINUS_AFTER.match(after)):
        raise UnreadableError("may or may not be negative; rewrite its sign with `process`")
    return bool(_MINUS.search(lead if number.is_first else "0" + lead))


def _with_decimal_point(digits: str, locale: str | None, currency: str | None) -> str:
    if digits.isdigit():
        return digits
    *others, last = re.findall(r"\D", digits)
    whole, _, fraction = digits.rpartition(last)
    could_group = last != "٫" and _GROUPED.fullmatch(digits)
    if could_group and (others or last in " '" or _groups_thousands(digits, last, locale, currency)):
        return digits.replace(last, "")
    if "'" in others and len(fraction) == 3 and locales.language(locale) == "es":  # there it marks the millions
        return re.sub(r"\D", "", digits)
    if last in " '" or last in others or (others and not _GROUPED.fullmatch(whole)):
        raise UnreadableError("is not a number")
    return f"{whole.replace(others[0], '') if others else whole}.{fraction}"


def _groups_thousands(digits: str, mark: str, locale: str | None, currency: str | None) -> bool:
    """For `1,250` and `1.250`, the one shape that does not explain itself."""
    decimal, groups, _ = locales.conventions(locale)
    if mark in groups:
        return True
    currency_groups = bool(currency) and units.is_grouped_by(currency or "", mark)
    if mark == decimal and not currency_groups:
        return False
    if mark != decimal and (currency_groups or (decimal and currency is not None)):
        return True
    readings = f"{digits.replace(mark, '')} or {digits.replace(mark, '.')}"
    raise UnreadableError(f"could be {readings}; set `locale` to one that writes numbers so, such as en or de")
