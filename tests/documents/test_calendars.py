from datetime import date

import pytest
from support.sites import read

from crawler.documents.formats import ICS
from crawler.errors import PageError

EVENTS = 'rows: {jmes: "[*]"}\nfields: {title: {jmes: summary}, start: {jmes: dtstart, type: datetime}}'
OFFSET = "BEGIN:STANDARD\nDTSTART:16010101T000000\nTZOFFSETFROM:{0}\nTZOFFSETTO:{0}\nEND:STANDARD\n"


@pytest.fixture(autouse=True, params=["confined", "in this process"])
def _each_platform(request, monkeypatch):
    if request.param != "confined":
        monkeypatch.setattr("crawler.documents.formats.read_confined", lambda read, body: read(body))


def calendar(*events, head=""):
    inner = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{head}{inner}END:VCALENDAR\n".replace("\n", "\r\n").encode()


def starts(body):
    return [(item.values["title"], item.values["start"]) for item in read(EVENTS, body).items]


def test_a_line_that_is_folded_inside_a_letter_is_read_whole():
    body = calendar("SUMMARY:Gebühren\nDTSTART:20270105T100000Z").replace(b"\xc3\xbc", b"\xc3\r\n \xbc")
    assert starts(body) == [("Gebühren", "2027-01-05T10:00:00+00:00")]


def test_each_calendar_has_its_own_zones_and_an_unknown_one_is_not_guessed():
    event = "SUMMARY:a\nDTSTART;TZID=Ours:20270105T100000"
    for offset, hour in (("+0900", "01"), ("-0500", "15")):
        zone = f"BEGIN:VTIMEZONE\nTZID:Ours\n{OFFSET.format(offset)}END:VTIMEZONE\n"
        assert starts(calendar(event, head=zone)) == [("a", f"2027-01-05T{hour}:00:00+00:00")]
    for rule in ("", "\nRRULE:FREQ=DAILY;COUNT=1"):
        result = read(EVENTS, calendar(event + rule))
        assert result.items[0].values["start"] is None
        assert "zone 'Ours'" in result.samples["unreadable/p/start"]
    assert read(EVENTS.replace("datetime", "date"), calendar(event)).items[0].values["start"] == "2027-01-05"


def test_zones_that_run_together_in_one_block_are_told_apart():
    zones = f"BEGIN:VTIMEZONE\nTZID:UTC\n{OFFSET.format('+0000')}TZID:West\n{OFFSET.format('-0600')}END:VTIMEZONE\n"
    body = calendar("SUMMARY:a\nDTSTART;TZID=West:20260105T190000", head=zones)
    assert starts(body) == [("a", "2026-01-06T01:00:00+00:00")]


def test_the_calendar_s_zone_holds_for_rules_in_utc_and_for_times_without_one():
    weekly = "UID:1\nSUMMARY:a\nDTSTART:20260328T180000Z\nRRULE:FREQ=WEEKLY;COUNT=2"
    body = calendar("UID:2\nSUMMARY:b\nDTSTART:20260105T100000", weekly, head="X-WR-TIMEZONE:Europe/Berlin\n")
    assert [start[5:13] for _, start in starts(body)] == ["01-05T09", "03-28T18", "04-04T17"]


def test_events_that_share_a_uid_stay_apart_unless_one_revises_the_other():
    rule = "\nRRULE:FREQ=WEEKLY;COUNT=2"
    body = calendar(
        f"UID:1\nSUMMARY:Paper\nDTSTART:20260105T070000Z{rule}",
        f"UID:1\nSUMMARY:Glass\nDTSTART:20260106T070000Z{rule}",
        f"UID:1\nSUMMARY:Glass\nSEQUENCE:1\nDTSTART:20260107T070000Z{rule}",
        "UID:1\nSUMMARY:Glass\nSEQUENCE:1\nRECURRENCE-ID:20260114T070000Z\nDTSTART:20260115T070000Z",
        "UID:1\nSUMMARY:Trees\nDTSTART:20260109T070000Z",
    )
    days = [(title, start[8:10]) for title, start in starts(body)]
    assert days == [("Paper", "05"), ("Paper", "12"), ("Glass", "07"), ("Glass", "15"), ("Trees", "09")]


@pytest.mark.parametrize(
    "fault",
    [
        "DTSTART:00000000T000000\nRRULE:FREQ=YEARLY",
        "DTSTART:20260101T100000Z\nRRULE:FREQ=DAILY;INTERVAL=0",
        "DTSTART:20260101T100000Z\nRRULE:FREQ=MONTHLY;BYMONTH=2;BYMONTHDAY=30",
        "DTSTART:20260101T100000Z\nRRULE:FREQ=OFTEN",
        "DTSTART:20260101T100000Z\nBEGIN:VALARM",
    ],
)
def test_a_faulty_event_costs_only_its_own_times_and_is_reported(fault):
    result = read(EVENTS, calendar(f"UID:x\nSUMMARY:Odd\n{fault}", "UID:1\nSUMMARY:Good\nDTSTART:20260105T070000Z"))
    found = {item.values["title"]: item.values["start"] for item in result.items}
    assert found == {"Odd": None, "Good": "2026-01-05T07:00:00+00:00"}
    assert "the event x" in result.samples["unreadable/p/start"]


def test_a_rule_is_counted_before_it_is_listed():
    assert len(ICS.read(calendar("DTSTART:20200101T000000Z\nRRULE:FREQ=MINUTELY;COUNT=3"))) == 3
    with pytest.raises(PageError, match="limit of 100,000 events"):
        ICS.read(calendar("DTSTART:20200101T000000Z\nRRULE:FREQ=SECONDLY"))


def test_an_endless_rule_is_listed_for_a_year_ahead():
    assert len(ICS.read(calendar(f"UID:1\nDTSTART:{date.today():%Y%m%d}T100000Z\nRRULE:FREQ=WEEKLY"))) == 53


def test_a_calendar_gives_each_date_of_a_rule_across_a_clock_change():
    zone = "TZID=W. Europe Standard Time"
    events = ICS.read(calendar(
        "UID:1\nDTSTART;VALUE=DATE:20990501\nSUMMARY:Budget\\, second\n  reading\nCATEGORIES:a,b\nGEO:1.5;2.5",
        f"UID:2\nSUMMARY:Board\nDTSTART;{zone}:20240319T190000\nRRULE:FREQ=WEEKLY;COUNT=4\nEXDATE;{zone}:20240326T190000",
        f"UID:2\nSUMMARY:Moved\nRECURRENCE-ID;{zone}:20240409T190000\nDTSTART;{zone}:20240410T180000",
    ))  # fmt: skip
    assert [(event["summary"], event["dtstart"]) for event in events] == [
        ("Budget, second reading", "2099-05-01"), ("Board", "2024-03-19T19:00:00+01:00"),
        ("Board", "2024-04-02T19:00:00+02:00"), ("Moved", "2024-04-10T18:00:00+02:00"),
    ]  # fmt: skip
    assert (events[0]["categories"], events[0]["geo"]) == (["a", "b"], "1.5;2.5")


def test_regex_reads_a_calendar_without_the_parser(monkeypatch):
    monkeypatch.delattr("crawler.documents.ical.read_calendar")
    page_type = "rows: {regex: 'BEGIN:VEVENT(.*?)END:VEVENT'}\nfields: {n: {regex: 'SUMMARY:(\\d+)', type: int}}"
    assert [item.values for item in read(page_type, calendar("SUMMARY:12")).items] == [{"n": 12}]


@pytest.mark.parametrize("start", [":20260301T150000Z", ":20260301T150000", ";TZID=America/Chicago:20260301T200000"])
def test_a_rule_that_ends_on_a_bare_day_includes_it(start):
    assert len(starts(calendar(f"SUMMARY:a\nDTSTART{start}\nRRULE:FREQ=DAILY;UNTIL=20260303"))) == 3
