from datetime import datetime

import pytest

from crawler.config.schedule import check_schedule
from crawler.items import from_datetime, iso_time
from crawler.runs.schedule import next_run


def runs_after(schedule, start, count):
    time, found = from_datetime(datetime.fromisoformat(start)), []
    for _ in range(count):
        time = next_run(schedule, "Europe/Berlin", time)
        found.append(iso_time(time)[5:16])
    return found


def test_a_period_counts_from_the_last_start():
    assert runs_after("6h", "2026-03-28T20:10Z", 2) == ["03-29T02:10", "03-29T08:10"]


def test_a_nightly_run_happens_once_on_both_nights_of_a_clock_change():
    assert runs_after("30 2 * * *", "2026-03-28T12:00Z", 2) == ["03-29T01:00", "03-30T00:30"]
    assert runs_after("30 2 * * *", "2026-10-24T12:00Z", 2) == ["10-25T00:30", "10-26T01:30"]
    assert runs_after("30 2 * * *", "2026-10-25T01:10Z", 1) == ["10-26T01:30"]


@pytest.mark.parametrize(
    "text", ["6", "0h", "daily", "@reboot", "* * * *", "* * * * * *", "0 0 31 2 *", "61 * * * *", ""]
)
def test_what_is_no_schedule_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="such as 6h"):
        check_schedule(text)
