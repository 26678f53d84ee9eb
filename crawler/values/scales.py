"""Words that multiply a number, such as `k`, `Mio.` and `万`. One that might, and is not understood, is refused."""

import re
from typing import NamedTuple

from crawler.errors import UnreadableError
from crawler.values import locales, units
from crawler.values.scale_words import may_be_scale

_ANYWHERE = {
    r"hundreds?": 100,
    r"k|thousands?|tsd|tausend|tys|тыс": 10**3,
    r"lakhs?|lacs?": 10**5,
    r"mil(?:l?ion|l[oó]n|jon|joen|yon)(?:s|es?|en|er|i)?|milh(?:ão|ões)|mio|mln|mn|млн|jt": 10**6,
    r"crores?": 10**7,
    r"bn|mil[ljy]?i?ard\w*|mrd|mld|mds|млрд": 10**9,
}
_IN_ENGLISH = {"billion": 10**9, "trillion": 10**12}
_LISTED_LANGUAGES = (None, "en", "de", "zh", "ja", "ko")
"""Their words are all here, so they need not wait for CLDR to load."""
_HAN = {
    "百": 100,
    "백": 100,
    "千": 10**3,
    "천": 10**3,
    **dict.fromkeys("万萬만", 10**4),
    **dict.fromkeys("亿億억", 10**8),
}
_HAN |= {"十": 10, "兆": 10**12, "조": 10**12}
_HAN_WORD = re.compile(rf" ?(?:[多余餘](?=[万萬亿億]))?((?:(?!조(?![ 원\d]|$))[{''.join(_HAN)}])++)(?![克米瓦卡分])")
_LETTER = (
    r"(?:[^\W\d_²³¹⁰-⁹]|[\u0300-\u036f\u200c\u200d\u0900-\u0dff\u0e31-\u0e4e\u0eb1-\u0ecd\u102b-\u103e\u17b6-\u17d3])"
)
_NEXT_WORD = re.compile(rf"(?P<gap>[ -]?)(?P<word>{_LETTER}++)\.?")
_NEARBY_WORD = re.compile(rf"[ +(\[]*(?:(?:in|en|de) )?({_LETTER}++)")
_LAST_WORDS = re.compile(rf"({_LETTER}++)[ .:)]*$")
_BEFORE_CURRENCY = {"k": 10**3, "t": 10**3, "m": 10**6, "md": 10**9, "mdr": 10**9, "mds": 10**9, "b": 10**9}
_GLUED = re.compile(
    r"(?i:(k|t|mn?|md[rs]?|mio|mln|mrd|bn?))(?=(?i:kr|[sdn][eko]k|eur(?:os?)?|usd|gbp|chf|pln|czk|huf|zł)\b)"
)
_AFTER_PRICE = re.compile(
    r"ea|each|p[apwm]|pc[mw]?|pppn|per|mo|yr|hr|off|only|ttc|ht|vat|tax|inc|incl|ex|excl|net|netto|brutto|obo|ono",
    re.I,
)
_SLANG_OF_MONEY = re.compile(r" (ton|tonnen|lucas?|palos?|riesen|briques?|yards?|trill)\b", re.I)
_LAST_WORD = re.compile(rf" ({_LETTER}{{2,}})[.!*]?")
_DOTTED_LETTERS = re.compile(r" [a-z]\.[a-z]\b")
_SHORT_SCALE = re.compile(r" ?(?:MM|[кК]+|тр)(?!\w)")
_SHORT_SCALE_OF_MONEY = re.compile(r" (?:mm|[TG])(?![\w&-]| [^\W\d])| [מא]['׳]")
_PART = re.compile(
    r" (?:and an? (?:half|quarter)|y medi[oa]|et demie?|e mezz[oa]|e mei[oa]|einhalb|en een half|och en halv"
    r"|i pół|buçuk|с половиной|rưỡi|(?:ten|hundred|thousand)ths?)\b"
)
_GOES_ON_IN_WORDS = re.compile(
    r"(?!一[个個件台套平年月天次晚]|.[室房])[半〇零一二两三四五六七八九]"  # but "a piece", "a month" or "three rooms"
    r"|(?<=[a-z]{4}) (?:and )?(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty"  # nobody goes on from `2k`
    r"|one|two|three|four|five|six|seven|eight|nine|ten)(?![\w-])"
)
_BEGINS_IN_WORDS = re.compile(
    r"(?:[一二两三四五六七八九][十百千万萬亿億]+|साढ़े |सवा |पौने |(?<=[a-z] )(?:hundred|thousand) )$"
)
_IN_WORDS = "is partly in words; rewrite it with `process`"


class Scale(NamedTuple):
    factor: int
    rest: str
    """The text after its words."""


def read_scale(after: str, locale: str | None, *, is_money: bool) -> Scale:
    """What the text after a number multiplies it by. Words multiply each other, as in `2 hundred thousand`."""
    if not after:
        return Scale(1, after)
    factor = 1
    last = 1
    rest = after
    while found := _scale_word(rest, locale, is_money):
        if found.factor < last or (factor > 1 and re.match(r" ?[a-zA-Z]\b", rest)):
            raise _doubtful(after)
        factor = factor * found.factor
        last = found.factor
        rest = found.rest
    if _PART.match(rest) or (factor > 1 and _GOES_ON_IN_WORDS.match(after, len(after) - len(rest))):
        raise UnreadableError(_IN_WORDS)
    if short := _SHORT_SCALE.match(rest) or (is_money and _SHORT_SCALE_OF_MONEY.match(rest)):
        raise _doubtful(short[0])
    nearby = _NEARBY_WORD.match(units.after_currency(rest))
    if nearby and (may_be_scale(nearby[1].lower()) or _abbreviates_a_scale(nearby, locale)):
        raise _doubtful(nearby[1])
    if is_money:
        _refuse_unknown_word(rest)
    return Scale(factor, rest)


def _abbreviates_a_scale(word: re.Match[str], locale: str | None) -> bool:
    """Sites shorten a scale word in more ways than CLDR lists, as in Greek `εκατ.`."""
    if len(word[1]) < 3 or not word.string.startswith(".", word.end()) or locales.language(locale) in _LISTED_LANGUAGES:
        return False
    return any(scale.startswith(word[1].lower()) for scale in locales.scales(locale))


def _scale_word(text: str, locale: str | None, is_money: bool) -> Scale | None:
    if han := _HAN_WORD.match(text):
        return Scale(_HAN[han[1][0]], text[han.start(1) + 1 :])
    if not (found := _NEXT_WORD.match(text)):
        return None
    word = found["word"]
    rest = text[found.end() :]
    language = locales.language(locale)
    if glued := _GLUED.match(word):  # mkr, TEUR
        word = glued[1]
        rest = text[found.start("word") + glued.end() :]
    elif units.currency_after(text):
        return None
    lower = word.lower()
    if _DOTTED_LETTERS.match(text):  # k.k. is "costs to the buyer"
        return None
    if lower in _BEFORE_CURRENCY and (glued or rest[:1] in ("€", "$", "£")):
        if lower == "t" and not (glued or language == "de"):  # thousands there, trillions elsewhere
            raise _doubtful(word)
        return Scale(_BEFORE_CURRENCY[lower], rest)
    if len(word) == 1 and word.isascii():
        return _letter(found, language, is_money)
    if language not in _LISTED_LANGUAGES and (local := _local_scale(text[found.start("word") :], locale)):
        return local
    factors = (factor for words, factor in _ANYWHERE.items() if re.fullmatch(words, lower))
    factor = next(factors, None) or (_IN_ENGLISH.get(lower) if language in (None, "en") else None)
    return Scale(factor, rest) if factor else None


def _letter(found: re.Match[str], language: str | None, is_money: bool) -> Scale | None:
    letter = found["word"]
    is_apart = bool(found["gap"])
    rest = found.string[found.end() :]
    if found["gap"] == "-" or re.match(r"[\d²³]" if is_money else r"[\d/²³]", rest) or (rest[:1] == "/" and is_apart):
        return None
    if letter in "kK" and (is_money or found[0][:2] != " K"):  # kelvin
        return Scale(10**3, rest)
    if letter in "mMbB" and is_money:
        starts_a_name = is_apart and re.match(r"[&-]| [^\W\d]", rest) and not units.currency_after(rest)
        factor = 10**6 if letter in "mM" else 10**9
        if not starts_a_name:  # Turkish has B for thousands, and Indonesian M for billions
            local = {} if language in _LISTED_LANGUAGES else locales.scales(language)
            if local.get(letter.lower(), factor) != factor:
                raise _doubtful(letter)
            return Scale(factor, rest)
    is_unit = is_apart and letter in "mbB"  # metres and bytes
    if (letter in "KmMbB" and not is_unit) or (letter == "T" and not is_apart) or (letter in "wW" and language == "zh"):
        raise _doubtful(letter)
    if is_apart and language not in _LISTED_LANGUAGES and letter != "m" and letter.lower() in locales.scales(language):
        raise _doubtful(letter)  # "t" is also tonnes
    return None


def _local_scale(text: str, locale: str | None) -> Scale | None:
    known = locales.scales(locale)
    for word in sorted((word for word in known if text.lower().startswith(word)), key=len, reverse=True):
        rest = text[len(word) :]  # "mil millones" comes before "mil"
        if not re.match(_LETTER, rest) or units.currency_after(rest):
            if len(word) == 1:
                raise _doubtful(word)
            return Scale(known[word], rest.removeprefix("."))
    return None


def _refuse_unknown_word(rest: str) -> None:
    """One that touches a price, or stands between it and its currency, may be a scale that nobody has listed."""
    if slang := _SLANG_OF_MONEY.match(rest):
        raise _doubtful(slang[1])
    found = _NEXT_WORD.match(rest)
    if not found or units.currency_after(rest) or _AFTER_PRICE.fullmatch(word := found["word"]):
        return
    is_alphabetic = word[0] < "\u0530"  # other scripts join any word to a number
    touches = not found["gap"] and (word.islower() or len(word) <= 2 or (len(word) == 3 and word.isupper()))
    is_abbreviated = found[0].endswith(".") or (len(word) <= 5 and word.islower() and word not in ("in", "en", "de"))
    if is_alphabetic and (touches or (is_abbreviated and units.currency_after(rest[found.end() :]))):
        raise _doubtful(word)


def refuse_last_word(digits: str, after: str, currency: str, locale: str | None) -> None:
    """A small round amount and one unknown word, as in `5 gambas`, is how slang for a large price looks.

    English has none that is not listed, so there a currency sign is enough, as in `$5 shipping`.
    """
    found = _LAST_WORD.fullmatch(after)
    if not found or not re.fullmatch(r"\d{1,3}(?:[.,]\d)?", digits) or units.currency_after(after):
        return
    word = found[1]
    if word.isupper() or word[0] >= "\u0530" or _AFTER_PRICE.fullmatch(word):
        return
    if not currency or (word.islower() and locales.language(locale) not in (None, "en")):
        raise _doubtful(word)


def refuse_scale_before(before: str, after: str, currency: str, locale: str | None) -> None:
    """Tables say `Mio. € 2,5` and `TEUR 450`, and Swahili `milioni 2`. And `₹25L` may be lakhs or a size."""
    if currency.upper() in ("₹", "₨", "RS", "INR", "NPR", "PKR") and re.match(r" ?L\b", after):
        raise _doubtful("L")
    if not before:
        return
    lead = units.without_currency(before)[-40:]
    if _BEGINS_IN_WORDS.search(before[-40:]):
        raise UnreadableError(_IN_WORDS)
    if not (found := _LAST_WORDS.search(lead)):
        return
    word = found[1]
    has_currency = lead != before[-40:]
    is_prefix = word.lower() in _BEFORE_CURRENCY and re.search(rf"[€$£]{word}\W*$|{word}[€$£]\W*$", before)
    is_heading = has_currency or found[0] != f"{word} " or not units.without_currency(lead[: found.start()]).strip()
    is_local = locales.language(locale) not in _LISTED_LANGUAGES and word.lower() in locales.scales(
        locale, leading=True
    )
    if is_prefix or is_local or _GLUED.match(word) or (is_heading and may_be_scale(word.lower())):
        raise _doubtful(word)


def _doubtful(word: str) -> UnreadableError:
    return UnreadableError(f"has '{word.strip()}', which may or may not multiply it; pick the digits with `regex`")
