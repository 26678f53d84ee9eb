import random
import subprocess
import sys
from contextlib import suppress

import pytest
from babel.numbers import format_compact_decimal, format_currency, format_decimal

from crawler.errors import UnreadableError
from crawler.values import locales
from crawler.values.numbers import to_float, to_int, to_price

# Not de_CH: babel takes its apostrophes for quotation marks, and drops some.
LOCALES = (
    "en en_IN en_ZA de de_AT fr fr_CA es es_MX it pt pt_PT nl pl cs hu ru uk el tr sv fi id vi th hi bn ar_EG fa he "
    "ja ko zh"
)
SCALE_LANGUAGES = (
    "af am ar az be bg bn bs ca cs cy da de el en es et eu fa fi fil fr ga gl gu he hi hr hu hy id is it ka kk km "
    "kn ky lo lt lv mk ml mn mr ms my nb ne nl pa pl pt pt_PT ro ru si sk sl sq sr sr_Latn sv sw ta te th tr uk ur "
    "uz vi ja ko zh "
)


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("1,250 g", "en", 1250), ("1,250 g", "de", 1.25), ("1.250", "de", 1250), ("1.250", "EN_us", 1.25),
        ("1,250", "es-MX", 1250), ("1.250", "de-AT", 1250), ("1.250", "de-XX-junk", 1250),
        ("1.5", "de", 1.5), ("1,5", None, 1.5), ("0,125", "en", 0.125), ("1234,567", "en", 1234.567),
        ("1.234.567", None, 1234567), ("1\u202f234,5", None, 1234.5), ("1’234.5", None, 1234.5),
        ("12,34,567", None, 1234567), ("١٢٣٫٥", None, 123.5), ("１２．５", None, 12.5), (".5", None, 0.5),
        ("−5 °C", None, -5), ("Low: -5", None, -5), ("Model A-5", None, 5), ("1e3", None, 1000), ("12%", None, 12),
        ("1.2k", None, 1200), ("3万", "zh", 30000), ("3千克", "zh", 3), ("1,5 Mio.", "de", 1.5e6),
        ("7 mil millones", "es", 7e9), ("2 billion", "en", 2e9), ("7 billions", "fr", 7e12),
        ("5 millionaires", "en", 5),
        ("5 kg", None, 5), ("5 m", None, 5), ("120 m2", None, 120), ("(12)", None, 12),
        ("4.5 out of 5", None, 4.5), ("4,5/5", None, 4.5), (3, None, 3), (1.25, "de", 1.25),
    ],
)  # fmt: skip
def test_float(text, locale, expected):
    assert to_float(text, locale) == expected


@pytest.mark.parametrize(
    "value",
    ["none", "1.2.3", "1,2,3", "10-20", "1/2", "1½", "10²", "5m", "1.2M", "3万5", "2億5000", "3万半", "1200⁹⁹", "2¹⁰", "4.5 (120 reviews)", "- 5", "5-",
     "1e999", "1" * 2000, True, [1], {"a": 1}, float("nan")],
)  # fmt: skip
def test_what_is_not_one_number_is_refused(value):
    with pytest.raises(UnreadableError):
        to_float(value, "en")


@pytest.mark.parametrize("locale", [None, "", "{{lang}}", "../en", "zz", "x-default"])
def test_a_lone_separator_needs_a_locale(locale):
    with pytest.raises(UnreadableError, match=r"1250 or 1\.250; set `locale`"):
        to_int("1,250", locale)


def test_an_int_is_whole_and_exact():
    assert [to_int(value, "en") for value in ("0 left", "4.0", 4.0, "1.2k", "#9007199254740993")] == [
        0, 4, 4, 1200, 9007199254740993
    ]  # fmt: skip
    for value in ("4.5", 4.5, "9" * 19):
        with pytest.raises(UnreadableError):
            to_int(value, "en")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$1,299.00", 1299), ("1.299,95 €", 1299.95), ("1 299,5 zł", 1299.5), ("CHF 1'299.50", 1299.5),
        ("1,234,567.890", 1234567.89), (",89 €", 0.89), ("2 pairs from $349", 349), ("2 $349", 349),
        ("¥12,800", 12800), ("Rs.500", 500), ("12,- €", 12),
        ("€ 1.299,-", 1299), ("$20 B&B", 20), ("1.234.567,89 €", 1234567.89),
        ("19€99", 19.99), ("US $12.50", 12.5),
        ("$12.50 USD", 12.5), ("-$5", -5), ("$-5", -5), ("CHF-5.00", -5), ("Lamp - $5", 5), ("20% off: $5", 5),
        ("$5/100g", 5), ("$10 (2 left)", 10), ("$1.2M", 1.2e6), ("3万円", 30000), ("99¢", 0.99), ("$5 $5", 5),
        (4.5, 4.5),
    ],
)  # fmt: skip
def test_price(text, expected):
    assert to_price(text, "en") == expected


@pytest.mark.parametrize(
    "text",
    ["Free", "20%", "Was $5, now $4", "5 € 4 €", "10-20 €", "$10 to 20", "$19 99", "$12¹²", "$3.49⁹", "19 €⁹⁹", "5 dollars and 50 cents", "3元5角",
     "($5.00)", "50p", "Rp 12.500", "$5 100 g", "$ 1,299 .99", "1.299.95 €"],
)  # fmt: skip
def test_what_is_not_one_price_is_refused(text):
    with pytest.raises(UnreadableError):
        to_price(text, "en")


@pytest.mark.parametrize(("text", "locale"), [("₹25L", "en-IN"), ("Rs. 2.5 L", "en"), ("TSh milioni 2", "sw")])
def test_a_magnitude_is_never_passed_over(text, locale):
    for convert in (to_price, to_float):
        with pytest.raises(UnreadableError, match="may or may not multiply"):
            convert(text, locale)
    assert [to_float("25 L", locale), to_price("$25 L", locale), to_price("₹25 lakh", locale)] == [25, 25, 2.5e6]


def test_a_currency_can_settle_the_separator():
    assert [to_price(text, None) for text in ("$1,299", "Rp 12.500")] == [1299, 12500]
    with pytest.raises(UnreadableError, match="locale"):
        to_price("1.299 €", None)


@pytest.mark.parametrize("locale", LOCALES.split())
def test_numbers_come_back_as_a_locale_wrote_them(locale):
    chance = random.Random(locale)
    for _ in range(60):
        number = round(chance.uniform(-1, 1) * 10 ** chance.randint(0, 10), chance.randint(0, 3))
        assert to_float(format_decimal(number, locale=locale, numbering_system="default"), locale) == number
        assert to_int(format_decimal(int(number), locale=locale), locale) == int(number)
        price, currency = round(number, 2), chance.choice(["USD", "EUR", "GBP", "CHF", "BRL"])
        assert to_price(format_currency(price, currency, locale=locale), locale) == price
    for number in (1200, 35_000, 2_500_000, 7 * 10**9):
        assert (
            to_int(format_compact_decimal(number, format_type="long", locale=locale, fraction_digits=2), locale)
            == number
        )


def test_any_text_gives_a_number_or_a_reason():
    chance = random.Random(0)
    pieces = [*"0123456789.,' -−$€()kKmM万e%/٫²", "000", " of ", "USD", "mil"]
    for _ in range(5000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 9)))
        for read, kind in ((to_int, int), (to_float, float), (to_price, float)):
            try:
                assert type(read(text, chance.choice([None, "en", "de", "es"]))) is kind
            except UnreadableError as error:
                assert str(error).startswith(("is ", "has ", "holds ", "could ", "may "))


def test_the_listed_conventions_are_cldrs():
    for name, listed in locales.COMMON.items():
        decimal, groups, order = locales.cldr_conventions(name)
        assert listed == (decimal, groups, "" if name in ("en", "en_CA") else order)


def test_common_forms_load_no_large_library():
    script = """
import sys
from crawler.values.dates import to_date, to_datetime
from crawler.values.numbers import to_int, to_price
to_int("1,250 g", "en"), to_price("1.299 €", "de-DE"), to_date("03.04.2025", "de"), to_date("April 3, 2025", "en-US")
to_datetime("3 hours ago", None), to_datetime("Thu, 03 Apr 2025 10:00:00 GMT", "en")
print([name for name in ("babel", "dateparser") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("$19⁹⁹", "en", 19.99), ("12⁹⁵ €", "de", 12.95), ("$1,299⁰⁰", "en", 1299), ("1.299,⁵⁰ €", None, 1299.5), ("$19 ⁹⁹", "en", 19.99),
        ("$19.99¹", "en", 19.99), ("$19²", "en", 19), ("$19[¹²]", "en", 19), ("$19[2]", "en", 19), ("19,99 €¹", "de", 19.99),
        ("2,5 mkr", "sv", 2.5e6), ("450 tkr", "sv", 450e3), ("1,2 mdkr", "sv", 1.2e9), ("12 MSEK", "en", 12e6), ("450 TEUR", "de", 450e3),
        ("45 k€", "fr", 45e3), ("3 Md€", "fr", 3e9), ("1,5 Mio.€", "de", 1.5e6), ("2,5 mio. kr.", "da", 2.5e6), ("$2-million", "en", 2e6),
        ("3万5000円", "ja", 35_000), ("1億2000万円", "ja", 1.2e8), ("3억 5천만원", "ko", 3.5e8), ("2ล้านบาท", "th", 2e6),
        ("₹1.5 lakh crore", "en", 1.5e12), ("$2 million 500 thousand", "en", 2.5e6), ("$5k/month", "en", 5000),
        ("$5ea", "en", 5), ("99 US$", "en", 99), ("5 US dollars", "en", 5), ("¥500税込", "ja", 500), ("$5Add to cart", "en", 5), ("12 KM", "bs", 12),
    ],
)  # fmt: skip
def test_raised_digits_and_scales_in_a_price(text, locale, expected):
    assert to_price(text, locale) == expected


@pytest.mark.parametrize(
    "text",
    ["$5MM", "$2T", "$5xyz", "5 zillion", "$5 grand", "3 dozen", "2 xyz €", "2 Bill. €", "Rp 2 juta", "2 लाख", "€5 (millions)",
     "5 USD million", "TEUR 450", "Mio. € 2,5", "€m 5", "in thousands: 5", "2 million thousand", "2 and a half million", "5+ million"],
)  # fmt: skip
def test_a_word_that_may_change_the_size_gives_no_number(text):
    for convert in (to_price, to_float):
        with pytest.raises(UnreadableError):
            convert(text, "en")


def test_footnote_marks_beside_a_number():
    assert [to_float(text, "en") for text in ("1,200¹", "1,200[3][4]", "12¹⁾", "120 m²", "5 miles", "5 min")] == [
        1200,
        1200,
        12,
        120,
        5,
        5,
    ]


@pytest.mark.parametrize(
    ("text", "locale"),
    [
        ("$1.5 MM", "en"),
        ("$5 T", "en"),
        ("450B TL", "tr"),
        ("Rp 2,5 M", "id"),
        ("5к", "ru"),
        ("2 millones y 500 mil €", "es"),
    ],
)
def test_an_abbreviation_is_not_read_as_another_language_means_it(text, locale):
    with pytest.raises(UnreadableError):
        to_price(text, locale)


def test_parts_of_an_amount_are_added_and_a_remark_is_no_scale():
    assert (to_price("1억 2,000만원", "ko"), to_price("€ 450.000 k.k.", "nl")) == (120_000_000, 450_000)


@pytest.mark.parametrize("declares", [True, False])
def test_a_scale_word_of_any_language_is_read_or_refused(declares):
    chance, wrong = random.Random(0), []
    for locale in SCALE_LANGUAGES.split():
        for power in range(3, 13):
            number = chance.choice([1, 2, 5, 21]) * 10**power
            text = format_compact_decimal(number, format_type="long", locale=locale, fraction_digits=2)
            if not declares and text.endswith(("billion", "billions", "min")):  # these are English words too
                continue
            with suppress(UnreadableError):
                if to_float(text, locale if declares else "en") != number:
                    wrong.append((locale, text))
    assert not wrong, str(wrong)


@pytest.mark.parametrize(
    ("text", "locale"),
    [("3 ton", "nl"), ("€ 1,25 ton k.k.", "nl"), ("€ 3 ton", None), ("5 Mäuse", "de"), ("$5 gambas", "es"), ("$2 trill", "en"),
     ("12:90 €", "de"), ("19,99 €1,99 €/kg", "de")],
)  # fmt: skip
def test_a_price_is_not_cut_down_to_a_part_of_it(text, locale):
    with pytest.raises(UnreadableError):
        to_price(text, locale)


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [("$5 shipping", "en", 5), ("12 each", "en", 12), ("€ 5 Versand", "de", 5), ("€ 4,95 verzendkosten", "nl", 4.95),
     ("500 FCFA", "fr", 500), ("5 euro", "nl", 5), ("1500 Kronen", "de", 1500), ("129:90 kr", "sv", 129.9)],
)  # fmt: skip
def test_a_word_that_cannot_be_a_scale_leaves_the_price(text, locale, expected):
    assert to_price(text, locale) == expected


def test_a_count_keeps_its_noun():
    assert (to_int("3 items", "en"), to_int("3 ton", "nl")) == (3, 3)


@pytest.mark.parametrize(
    ("text", "locale"),
    [("minus 5 Grad", "de"), ("5 degrees below zero", "en"), ("零下5度", "zh"), ("▲1,200", "ja"), ("▼ 2.5%", "en"), ("Change: - 5", "en"),
     ("—5", "en"), ("-,99 €", "de"), ("Fr. –.50", "de-CH"), ("3 millones y medio", "es"), ("2 triệu rưỡi", "vi"), ("3万五", "zh"),
     ("三万5000", "zh"), ("2 hundred fifty", "en"), ("5 thousandths", "en"), ("n/a[1]", "en"), ("—[12]", "en"), ("— m2", "en"),
     ("2 εκατ.", "el"), ("2 δισεκ.", "el")],
)  # fmt: skip
def test_digits_that_are_not_the_whole_number_give_none(text, locale):
    for convert in (to_price, to_float):
        with pytest.raises(UnreadableError):
            convert(text, locale)


@pytest.mark.parametrize(
    "text",
    ["$1 1/2", "$1, 299", "1. 299 €", "$12·99", "$10/20", "between $10 and 20", "$1,2**", "$1,xxx", "50 Rp.", "۲/۵ میلیون تومان"],
)  # fmt: skip
def test_a_price_that_goes_on_or_is_masked_is_refused(text):
    with pytest.raises(UnreadableError):
        to_price(text, "fa" if "تومان" in text else "en")


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [("$10 and 2 more offers", "en", 10), ("$10, 2 left", "en", 10), ("19,99** €", "de", 19.99), ("au moins 5 €", "fr", 5),
     ("Lamp — $5", "en", 5), ("-.50", "en", -0.5), ("▲ $5", "en", 5), ("1'250.000 $", "es", 1_250_000), ("12 €/m2", "de", 12)],
)  # fmt: skip
def test_what_only_stands_beside_a_price_leaves_it(text, locale, expected):
    assert to_price(text, locale) == expected


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [("$1.2M two bedroom", "en", 1_200_000), ("2万一个月", "zh", 20_000), ("350万三室两厅", "zh", 3_500_000), ("$5 · 12 left", "en", 5),
     ("Price:- Rs. 500", "en", 500), ("Rp. 50.000", "id", 50_000), ("50.000 Rp.", "id", 50_000), ("$5,XXL", "en", 5)],
)  # fmt: skip
def test_what_only_looks_like_more_of_a_price_leaves_it(text, locale, expected):
    assert to_price(text, locale) == expected


def test_what_only_looks_like_a_note_or_a_sign_leaves_the_number():
    assert [to_int("Reviews[12]", "en"), to_int("评论[12]", "zh"), to_int("勝負 3", "ja")] == [12, 12, 3]
    assert [to_float("-.5", None), to_float("-,5 °C", "de")] == [-0.5, -0.5]


@pytest.mark.parametrize("text", ["2 for $5", "2 voor € 5", "2x $5", "3 pack $5.00"])
def test_a_currency_before_the_next_number_makes_a_count_no_amount(text):
    assert to_price(text, None) == 5


@pytest.mark.parametrize("text", ["#DIV/0!", "#¡DIV/0!", "Err:502", "PT2H", "PT1.5H", "P3D"])
def test_errors_and_durations_are_no_numbers(text):
    for convert in (to_float, to_price):
        with pytest.raises(UnreadableError, match=r"error|duration"):
            convert(text, "en")


def test_scientific_notation_has_no_thousands():
    assert to_float("8.000E+01", "de") == to_float("8,000E+01", "en") == 80
