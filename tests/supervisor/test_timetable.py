from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.runs.known_sites import KnownSite
from crawler.runs.records import Outcome, Run, save_run
from crawler.store import open_store
from crawler.supervisor.timetable import claim, due_sites

MINUTE, HOUR = 60_000, 3_600_000
MIDNIGHT = 20_000 * 24 * HOUR


class Cron:
    """Calls the timetable as `crawl --due` does, by a clock that the test sets."""

    def __init__(self, store, schedule):
        self.store, self.site, self.time = store, KnownSite("shop", "shop", schedule), MIDNIGHT
        store.now = lambda: self.time

    def starts_at(self, time):
        self.time = MIDNIGHT + time
        return any(claim(self.store, site, self.time) for site in due_sites(self.store, [self.site], self.time))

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
        yield lambda schedule: Cron(store, schedule)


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
            return claim(own, site, now)

    with ThreadPoolExecutor(4) as machines:
        assert sum(machines.map(machine, range(4))) == 1
