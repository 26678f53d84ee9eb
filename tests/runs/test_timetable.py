from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.config.limits import RETRY
from crawler.runs import timetable
from crawler.runs.findings import Code
from crawler.runs.known_sites import KnownSite
from crawler.runs.records import Outcome, Run, save_run
from crawler.runs.status import site_status
from crawler.runs.timetable import Look, claim, due_sites
from crawler.store import open_store

MINUTE, HOUR = 60_000, 3_600_000
MIDNIGHT = 20_000 * 24 * HOUR


class Cron:
    """Calls the timetable as `crawl --due` does, by a clock that the test sets."""

    def __init__(self, store, schedule, retry=RETRY):
        self.store, self.site, self.time = store, KnownSite("shop", "shop", schedule, retry=retry), MIDNIGHT
        store.now = lambda: self.time

    def starts_at(self, time):
        self.time = MIDNIGHT + time
        look = timetable.note_look(self.store)
        return any(claim(self.store, site, look) for site in due_sites(self.store, [self.site], self.time))

    def failed(self, code=Code.LIST_FAILED):
        run = self.ran()
        run.fail(code, "it did not answer")
        save_run(self.store, run)

    def state_at(self, time):
        self.time = MIDNIGHT + time
        return site_status(self.store, self.site).state

    def ran(self, outcome=Outcome.OK, run=None, **fields):
        """A run that began three seconds after the last call."""
        run = run or Run(str(self.time), "shop", "", "", "", self.time + 3000, 0)
        run.outcome, run.update_time = outcome, self.time + 9000
        run.end_time = run.update_time if outcome == Outcome.OK else None
        run.coordination.workers = fields.get("workers", {})
        save_run(self.store, run)
        return run

    def start_times(self, ticks):
        return [time for time in ticks if self.starts_at(time) and self.ran()]


@pytest.fixture
def cron(sqlite_url):
    with open_store(sqlite_url) as store:
        yield lambda *args: Cron(store, *args)


def test_a_period_does_not_drift_though_cron_and_start_up_vary(cron):
    ticks = [hour * HOUR + (900 if hour % 4 == 0 else 100) for hour in range(25)]
    assert [time // HOUR for time in cron("6h").start_times(ticks)] == [0, 6, 12, 18, 24]


def test_missed_runs_are_made_up_once(cron):
    ticks = [0, *range(100 * HOUR, 124 * HOUR, 30 * MINUTE)]
    assert [time / HOUR for time in cron("30 2 * * *").start_times(ticks)] == [0, 100, 122.5]


def test_a_run_by_hand_counts(cron):
    daily = cron("1d")
    daily.start_times([0])
    daily.time += 20 * HOUR
    daily.ran()
    assert daily.start_times([24 * HOUR, 45 * HOUR]) == [45 * HOUR]


def test_a_site_is_left_alone_while_it_starts_or_runs(cron):
    often = cron("2s")
    assert [often.starts_at(time) for time in (0, 5000)] == [True, False]
    often.ran(Outcome.RUNNING, workers={"elsewhere/1": MIDNIGHT + 2 * MINUTE})
    assert not often.starts_at(2 * MINUTE)


def test_a_stopped_run_is_resumed_but_one_that_keeps_crashing_only_once(cron):
    daily = cron("1d")
    daily.starts_at(0)
    run = daily.ran(Outcome.INTERRUPTED)
    for minute, is_started in ((5, True), (10, True), (15, False)):
        assert daily.starts_at(minute * MINUTE) == is_started
        daily.ran(Outcome.RUNNING, run)
    assert daily.starts_at(24 * HOUR)


def test_of_several_machines_one_starts_a_due_run(store, store_url):
    site, now = KnownSite("shop", "shop", "1h"), store.now()

    def machine(_):
        with open_store(store_url) as own:
            return bool(claim(own, site, Look(now)))

    with ThreadPoolExecutor(4) as machines:
        assert sum(machines.map(machine, range(4))) == 1


def attempts_during_an_outage(cron, every, code=Code.LIST_FAILED, hours=25):
    """The minute of each, and the site's state after it. The timetable has been looked at before."""
    cron.time = MIDNIGHT - every * MINUTE
    timetable.note_look(cron.store)
    found = []
    for minute in range(0, hours * 60, every):
        if cron.starts_at(minute * MINUTE):
            cron.failed(code)
            found.append((minute, cron.state_at(minute * MINUTE + 10_000)))
    return found


def test_an_outage_is_retried_ever_more_rarely_and_does_not_shift_the_schedule(cron):
    assert attempts_during_an_outage(cron("1d"), every=5, hours=24) == [
        (0, "retrying"),
        (5, "retrying"),
        (25, "failed"),
        (85, "failed"),
        (325, "failed"),
    ]


@pytest.mark.parametrize(
    ("schedule", "retry", "every", "code", "minutes"),
    [
        ("1d", RETRY, 5, Code.RUN_FAILED, [0, 1440]),
        ("1d", RETRY, 5, Code.LIMIT, [0, 1440]),
        ("1d", (), 5, Code.LIST_FAILED, [0, 1440]),
        ("1d", RETRY, 720, Code.LIST_FAILED, [0, 720, 1440]),
        ("10m", RETRY, 5, Code.LIST_FAILED, [0, 5, 10]),
    ],
    ids=["a_wrong_login", "a_limit", "no_retries", "a_rare_cron", "a_short_period"],
)
def test_the_alert_does_not_wait_where_two_retries_will_not_come_soon(cron, schedule, retry, every, code, minutes):
    attempts = attempts_during_an_outage(cron(schedule, retry), every, code)
    assert attempts[:3] == [(minute, "failed") for minute in minutes]


def test_the_alert_waits_no_longer_once_cron_has_stopped(cron):
    daily = cron("1d")
    assert attempts_during_an_outage(daily, every=5, hours=1)[0] == (0, "retrying")
    assert daily.starts_at(24 * HOUR - 5 * MINUTE)
    daily.failed()
    assert daily.starts_at(24 * HOUR)
    daily.failed()
    assert [daily.state_at(24 * HOUR + minutes * MINUTE) for minutes in (10, 30)] == ["retrying", "failed"]


def test_a_stop_by_its_user_holds_until_the_site_is_next_due(cron):
    daily = cron("1d")
    daily.starts_at(0)
    daily.ran(Outcome.INTERRUPTED)
    daily.time += MINUTE
    timetable.keep_stopped(daily.store, "shop")
    assert daily.start_times(range(5 * MINUTE, 25 * HOUR, 5 * MINUTE)) == [24 * HOUR]


def test_a_stop_no_longer_holds_once_its_user_has_resumed_the_run(cron):
    daily = cron("1d")
    daily.starts_at(0)
    run = daily.ran(Outcome.INTERRUPTED)
    daily.time += MINUTE
    timetable.keep_stopped(daily.store, "shop")
    daily.time += HOUR
    daily.ran(Outcome.INTERRUPTED, run.replace(resume_time=daily.time))
    assert daily.starts_at(2 * HOUR)


def test_a_pause_ends_by_itself_or_by_hand_and_is_never_late(cron):
    hourly = cron("1h")
    hourly.start_times([0])
    timetable.pause(hourly.store, "shop", 5 * 3600)
    assert [hourly.state_at(hours * HOUR) for hours in (4, 5, 6)] == ["paused", "ok", "overdue"]
    assert hourly.start_times([4 * HOUR, 5 * HOUR]) == [5 * HOUR]
    timetable.pause(hourly.store, "shop")
    assert not hourly.starts_at(9000 * HOUR)
    assert timetable.resume(hourly.store, "shop") and not timetable.resume(hourly.store, "shop")
    assert hourly.state_at(9000 * HOUR) == "ok" and hourly.starts_at(9000 * HOUR)


def test_a_run_under_a_wrong_clock_does_not_end_the_schedule(cron):
    daily = cron("1d")
    daily.start_times([365 * 24 * HOUR])
    assert daily.state_at(0) == "overdue"
    assert daily.starts_at(0)


def test_a_run_that_is_still_going_when_the_next_is_due_needs_attention(cron):
    hourly = cron("1h")
    hourly.starts_at(0)
    hourly.ran(Outcome.RUNNING, workers={"elsewhere/1": MIDNIGHT + 2 * HOUR})
    assert [hourly.state_at(minutes * MINUTE) for minutes in (59, 90)] == ["running", "overdue"]


def test_a_start_that_came_to_nothing_is_tried_again(cron):
    daily = cron("1d")
    assert [daily.starts_at(minutes * MINUTE) for minutes in (0, 2, 5, 10, 25)] == [True, False, True, False, True]
