import random
from datetime import UTC, datetime, timedelta

import pytest
from babel.dates import format_date, format_datetime

from crawler.errors import UnreadableError
from crawler.values import relative_dates
from crawler.values.dates import to_date, to_datetime
from crawler.values.relative_time import is_same

BERLIN = "Europe/Berlin"
LOCALES = "en_US en_GB en_IN de de_AT fr es es_MX it pt nl pl cs hr hu ru uk el tr sv da fi lv lt id vi hi ar he ja zh"


@pytest.mark.parametrize(
    ("value", "locale"),
    [
        ("2025-04-03", None), ("2025/4/3", "de"), ("20250403", None), (20250403, None), ("03/04/2025", "en-GB"),
        ("03/04/2025", "en-UK"), ("4/3/25", "en_us"), ("03.04.2025", "de"), ("April 3rd, 2025", "en"),
        ("3rd of April 2025", None), ("03-Apr-25", "en"), ("3 Apr 25", "en"), ("Thu, 03 Apr 2025 10:00:00 GMT", "ja"),
        ("Posted on 3 Apr 2025 · 5 min read", "en"), ("jeu. 3 avr. 2025", "fr"), ("3 de abril de 2025", "es"),
        ("3 апреля 2025 г.", None), ("3 kwietnia 2025", "en"), ("２０２５年４月３日", None), ("3 เม.ย. 2568", "th"),
        (1743683400, None), ("1743683400123", None), (1743683400.5, None), ("/Date(1743683400000)/", None),
        ("2025-04-03T23:30:00-05:00", None), ("3 April 2025, 10:00-12:00", "en"),
    ],
)  # fmt: skip
def test_date(value, locale):
    assert to_date(value, locale) == "2025-04-03"


@pytest.mark.parametrize(
    "value",
    ["April 2025", "3 April", "2025", 2025, 0, "14:30", "Thursday", "soon", "2025-02-30", "0000-00-00",
     "3-5 April 2025", "USA Today",
     "28 March to 3 April 2025", "2025-04-03 – 2025-04-05", "30+ days ago", "2-3 days ago", "twenty two days ago",
     "April 3, 2025 " * 50, True, [], float("nan"), 1e300],
)  # fmt: skip
def test_what_is_not_one_whole_date_is_refused(value):
    with pytest.raises(UnreadableError):
        to_date(value, "en")


@pytest.mark.parametrize("locale", ["en", "en-CA", "zh", None, "junk!"])
def test_an_unknown_order_is_not_guessed(locale):
    with pytest.raises(UnreadableError, match=r"2025-03-04 or 2025-04-03; set `locale`"):
        to_date("03/04/2025", locale)
    assert [to_date(text, locale) for text in ("13/04/2025", "04/13/2025", "04/04/2025")] == [
        "2025-04-13", "2025-04-13", "2025-04-04"
    ]  # fmt: skip


def test_a_stated_order_is_never_swapped():
    for text, locale, date_format in [
        ("13/04/2025", "en-US", None), ("04/13/2025", "de", None), ("13/04/2025", "en-GB", "%m/%d/%Y"),
        ("2025-04-13", None, "%Y-%d-%m"),
    ]:  # fmt: skip
        with pytest.raises(UnreadableError):
            to_date(text, locale, date_format=date_format)


def test_a_month_is_read_in_its_own_language():
    assert (to_date("3 listopada 2025", "pl"), to_date("3. listopada 2025.", "hr")) == ("2025-11-03", "2025-10-03")
    for text, locale in (("3 listopada 2025", None), ("1404/01/14", "fa")):
        with pytest.raises(UnreadableError):
            to_date(text, locale)


def test_date_format():
    assert to_date("Posted: 03/04/2025", "en-US", date_format="%d/%m/%Y") == "2025-04-03"
    assert to_date("März 2025", "de", date_format="%B %Y") == "2025-03-01"
    assert to_date(-86400, None, date_format="%s") == "1969-12-31"
    with pytest.raises(UnreadableError, match="no year"):
        to_date("03/04", None, date_format="%d/%m")
    with pytest.raises(UnreadableError, match="more of a time"):
        to_datetime("03/04/2025 2:30 PM", None, date_format="%d/%m/%Y %H:%M")


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("03.04.2025 14:30", "de", "04-03T12:30"), ("03.01.2025 14:30", "de", "01-03T13:30"),
        ("2025-04-03", None, "04-02T22:00"), ("2025-04-03T14:30:00.5Z", None, "04-03T14:30"),
        ("2025-04-03 14:30 -0500", None, "04-03T19:30"), ("April 3, 2025 at 2pm", "en", "04-03T12:00"),
        ("April 3, 2025 12:05 a.m. EST", "en", "04-03T05:05"), ("April 3, 2025 2:30 PM ET", "en", "04-03T18:30"),
        ("Thu Apr 03 2025 14:30:00 GMT+0530 (IST)", None, "04-03T09:00"),
        ("Thu Apr 3 14:30:00 2025", None, "04-03T12:30"), ("Apr 3, 2025 10:00 AM (UTC+8)", "en", "04-03T02:00"),
        ("2025-04-03 10:30 -05:00", None, "04-03T15:30"), ("APRIL 3, 2025 AT 10:30", None, "04-03T08:30"),
        ("Jan 3, 2025, 10:30 Pacific Standard Time", "en", "01-03T18:30"),
        ("3 avril 2025 à 14h30", "fr", "04-03T12:30"), ("12:30 am 3. April 2025", "de", "04-03T10:30"),
        ("3.4.25, 14.30 Uhr", "de", "04-03T12:30"), ("2025年4月3日 下午2:30", "zh", "04-03T12:30"),
        ("26.10.2025 02:30 CET", "de", "10-26T01:30"), ("2025-04-03T24:00:00Z", None, "04-04T00:00"),
        ("2025-04-03 14:30 Asia/Tokyo", None, "04-03T05:30"),
    ],
)  # fmt: skip
def test_datetime(text, locale, expected):
    assert to_datetime(text, locale, timezone=BERLIN) == f"2025-{expected}:00+00:00"


@pytest.mark.parametrize(
    "text",
    ["30.03.2025 02:30", "26.10.2025 02:30", "2025-04-03 10:00-12:00", "03.04.2025 14:30 CST", "03.04.2025 25:00"],
)
def test_an_unclear_time_leaves_only_the_day(text):
    assert to_date(text, "de", timezone=BERLIN).startswith("2025-")
    with pytest.raises(UnreadableError):
        to_datetime(text, "de", timezone=BERLIN)


def test_the_sites_time_zone_settles_an_abbreviation_and_a_machines_day():
    assert to_datetime("2025-04-03 14:30 CST", "zh", timezone="Asia/Shanghai") == "2025-04-03T06:30:00+00:00"
    assert to_date("2025-04-03T23:30:00Z", None, timezone=BERLIN) == "2025-04-04"


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("3 hours ago", "en", "03-30T07:00"), ("12 hours ago", None, "03-29T22:00"),
        ("Updated 5m ago", "en", "03-30T09:55"),
        ("an hour and 20 minutes ago", "en", "03-30T08:40"), ("1 day ago", "en", "03-29T11:00"),
        ("a month ago", "en", "02-28T11:00"), ("in 2 days", "en", "04-01T10:00"), ("just now", "en", "03-30T10:00"),
        ("Yesterday at 2:30 pm", "en", "03-29T13:30"), ("yesterday", "en", "03-28T23:00"),
        ("gestern", "de", "03-28T23:00"),
        ("vor 3 Stunden", "de", "03-30T07:00"), ("hier à 14h30", "fr", "03-29T13:30"),
        ("3小时前", "zh-CN", "03-30T07:00"), ("hace 3 horas", None, "03-30T07:00"),
    ],
)  # fmt: skip
def test_relative_dates_on_the_day_that_clocks_change(monkeypatch, text, locale, expected):
    monkeypatch.setattr(relative_dates, "now", lambda: datetime(2025, 3, 30, 10, tzinfo=UTC))
    for date_format in (None, "%d/%m/%Y"):
        assert to_datetime(text, locale, timezone=BERLIN, date_format=date_format) == f"2025-{expected}:00+00:00"


@pytest.mark.parametrize("locale", LOCALES.split())
def test_dates_come_back_as_a_locale_wrote_them(locale):
    chance = random.Random(locale)
    for _ in range(25):
        moment = datetime(1990, 1, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(20_000_000))
        for width in ("short", "medium", "long", "full"):
            assert to_date(format_date(moment, width, locale=locale), locale) == moment.date().isoformat()
        for width in ("short", "medium", "long"):
            assert to_datetime(format_datetime(moment, width, locale=locale), locale) == moment.isoformat()


def test_any_text_gives_a_date_or_a_reason():
    chance = random.Random(0)
    pieces = [*"0139/.-:+ TZ年", "12", "2025", "9999", " April ", " ago", " days", "pm", " EST", "2025-04-03", "00:"]
    for _ in range(5000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 9)))
        try:
            assert datetime.fromisoformat(to_datetime(text, "en", timezone=BERLIN)).tzinfo is UTC
        except UnreadableError as error:
            assert str(error).startswith(("is ", "has ", "holds ", "could ", "does ", "seems ", "falls "))


@pytest.mark.parametrize(
    ("time", "expected"),
    [("7:00p", "19:00"), ("7p", "19:00"), ("7:30 P", "19:30"), ("12:15a", "00:15"), ("9:00a.", "09:00"), ("12:00 noon", "12:00"),
     ("12 Noon", "12:00"), ("at noon", "12:00"), ("7:00 p.m.", "19:00"), ("12:30 a talk", "12:30")],
)  # fmt: skip
def test_halves_of_the_day(time, expected):
    assert to_datetime(f"May 9, 2024 {time}", "en-US") == f"2024-05-09T{expected}:00+00:00"


def test_the_years_of_an_era():
    written = [
        ("令和6年5月9日", None),
        ("R6.5.9", "ja"),
        ("中華民國113年5月9日", "zh-TW"),
        ("9 พฤษภาคม พ.ศ. 2567", "th"),
    ]
    assert {to_date(*one) for one in written} == {"2024-05-09"}
    assert (to_date("令和元年5月1日", "ja"), to_date("平成31年4月30日", "ja")) == ("2019-05-01", "2019-04-30")
    for one in [
        ("R6.5.5", "en-US"),
        ("6.5.9", "ja"),
        ("113/05/09", "zh-TW"),
        ("0113-05-09", None),
        ("9 May 1445 AH", "en"),
        ("9 May 1200 BC", "en"),
    ]:
        with pytest.raises(UnreadableError):
            to_date(*one)


@pytest.mark.parametrize("convert", [to_date, to_datetime])
def test_a_relative_date_is_the_same_while_its_text_could_be(monkeypatch, convert):
    def read(text, hours_later):
        monkeypatch.setattr(
            relative_dates, "now", lambda: datetime(2025, 5, 9, 20, tzinfo=UTC) + timedelta(hours=hours_later)
        )
        return convert(text, "en")

    old = read("3 days ago", 0)
    for text, hours, same in [
        ("3 days ago", 9, True),
        ("4 days ago", 24, True),
        ("2 weeks ago", 400, True),
        ("1 hour ago", 24, False),
    ]:
        new = read(text, hours)
        assert is_same(new, old, new.precision) == same
    assert type(read("yesterday at 14:30", 0)) is type(read("2025-05-09", 0)) is str


@pytest.mark.parametrize(
    ("text", "locale"),
    [("2024年5月9日 下午7点半", "zh"), ("2024年5月9日 19時半", "ja"), ("2024년 5월 9일 오후 7시 반", "ko"), ("9 mei 2024 19u30", "nl"),
     ("May 9, 2024 7:30 tonight", "en"), ("Thursday, May 9, 7:30 p.m. 2024", "en"), ("9. Mai um 19.30 Uhr 2024", "de")],
)  # fmt: skip
def test_half_past_seven_in_the_evening(text, locale):
    assert to_datetime(text, locale) == "2024-05-09T19:30:00+00:00"


def test_a_whole_hour_in_french_and_before_an_added_year():
    assert (
        to_datetime("9 mai 2024 à 19h", "fr") == to_datetime("May 9, 7 p.m. 2024", "en") == "2024-05-09T19:00:00+00:00"
    )


@pytest.mark.parametrize(
    ("text", "locale"),
    [("May 9, 2024 half past 7 pm", "en"), ("May 9, 2024 quarter to 7 pm", "en"), ("9. Mai 2024 halb 8 Uhr", "de"),
     ("9 mai 2024 à 7h et demie", "fr"), ("2024年5月9日 晚上12:30", "zh"), ("May 9, 2024 12:30 tonight", "en")],
)  # fmt: skip
def test_a_spoken_time_is_not_taken_for_its_hour(text, locale):
    with pytest.raises(UnreadableError, match="no single clear time"):
        to_datetime(text, locale)


def test_a_time_or_zone_in_another_language_is_read_or_refused():
    assert to_datetime("9 мая 2024 г., 19:30 МСК", "ru") == "2024-05-09T16:30:00+00:00"
    with pytest.raises(UnreadableError):
        to_datetime("9 mai 2024 à midi", "fr")
