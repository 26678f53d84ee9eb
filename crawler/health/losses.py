"""Decides whether the items that a full run did not find are gone, or wait because the list shrank unusually."""

from dataclasses import dataclass
from math import sqrt

from crawler.config.expect import Expect
from crawler.health.profile import DAYS_TO_BELIEVE, Hold, ListProfile
from crawler.items import DAY
from crawler.runs.findings import Code, Finding, Meanwhile
from crawler.runs.records import Missing, Run

_REMEMBERED = 90 * DAY
_ANY_DAY = 2
"""Any list may lose so many items."""


@dataclass
class Census:
    listed: int = 0
    """The items that stay live: those that were found, and those whose pages were skipped or failed."""
    missing: int = 0
    overdue: int = 0
    """Of the missing, those that have been so for three days."""


def judge_losses(run: Run, census: Census, history: ListProfile, expect: Expect, needs_user: bool) -> Finding | None:
    """Sets `run.missing`. With `needs_user` the pages have changed, so that time does not vouch for a loss."""
    run.missing = Missing.GONE
    if finding := _unexpected(run, census, expect):
        return finding
    earlier = history.hold
    needs_user = needs_user or bool(earlier and earlier.until is None)
    is_stated = expect.items.min is not None or expect.gone.max is not None
    says_it_is_empty = not census.listed and run.counts.get("empty", 0) > run.counts.get("empty_data", 0)
    if is_stated or says_it_is_empty or not _is_unusual(census.missing, census, history, run.start_time):
        _learn_from_true_dip(history, census, run.start_time)
        believe_size(history, census.listed, run)
        return None
    message = f"the run found {census.listed:,} items, against {history.lows[-1][1]:,} before"
    is_large = _is_large(census, history, earlier.since if earlier else run.start_time)
    if not needs_user and not _is_unusual(census.missing - census.overdue, census, history, run.start_time):
        believe_size(history, census.listed, run)
        message += f"; the site has stood by that for {DAYS_TO_BELIEVE} days, so the others are now gone"
        return Code.BELIEVED.finding(run.site, message, alarm=False) if is_large else None
    if earlier is None:
        history.dips = [*_recent(history.dips, run.start_time), (run.start_time, census.listed)]
    history.hold = Hold(earlier.since if earlier else run.start_time, needs_user=needs_user)
    run.missing = Missing.HELD if needs_user else Missing.WAITING
    finding = Code.LIST_SHRANK.finding(run.site, f"{message}; {Meanwhile.NOTHING_GONE}", alarm=is_large)
    return finding.ending_at(history.hold.until, run.site)


def believe_size(history: ListProfile, size: int, run: Run) -> None:
    now = run.start_time
    back = run.counts.get("back", 0)
    before = history.lows[-1][1] if history.lows else size
    if history.last_fall > 2 * back:
        history.swing.note(history.last_fall / (before + history.last_fall), now)
    if size - back > before:
        history.swing.note((size - back - before) / size, now)
    history.last_fall = max(0, before - size)
    history.lows = [*((time, low) for time, low in _recent(history.lows, now) if low < size), (now, size)]
    history.runs += 1
    history.hold = None


def _learn_from_true_dip(history: ListProfile, census: Census, now: int) -> None:
    """A list that has filled up again with other items did shrink, so it may do that again."""
    if history.hold and history.dips:
        before = history.lows[-1][1]
        if 0 < (fall := before - history.dips[-1][1]) <= census.missing:
            history.swing.note(fall / before, now)


def _is_unusual(missing: int, census: Census, history: ListProfile, now: int) -> bool:
    """Items that others replace are no loss. A list may fall as far as it has ever moved, and a young one further."""
    if not history.lows:
        return False
    before = history.lows[-1][1]
    fall = min(missing, before - census.listed)
    swing = max(history.swing.at(now), history.last_fall / max(1, before + history.last_fall))
    plausible = max(1.25 * swing, 2 / (history.runs + 1) ** 2)
    is_emptied = not census.listed and history.lows[0][1] > 0
    return fall > _ANY_DAY and (is_emptied or fall > plausible * before)


def _is_large(census: Census, history: ListProfile, since: int) -> bool:
    """Whether it is under half of the recent low, and by more than a small count varies by chance.

    A dip that has come twice before, as on weekends, counts as a low.
    """
    dips = sorted(size for time, size in history.dips if time < since)
    low = min([history.lows[0][1], *dips[1:]])
    return census.listed < low / 2 and low - census.listed > 2 * sqrt(low)


def _recent(sizes: list[tuple[int, int]], now: int) -> list[tuple[int, int]]:
    return [(time, size) for time, size in sizes if now - time < _REMEMBERED]


def _unexpected(run: Run, census: Census, expect: Expect) -> Finding | None:
    found = f"the run found {census.listed:,} items"
    if expect.items.min is not None and census.listed < expect.items.min:
        run.missing = Missing.HELD
        finding = Code.EXPECT_ITEMS.finding(run.site, f"{found}, and expect.items.min is {expect.items.min:,}")
        return finding.replace(size=1 - census.listed / expect.items.min)
    if not expect.gone.allows(census.missing, census.listed + census.missing - run.counts.get("new", 0)):
        run.missing = Missing.HELD
        message = f"{census.missing:,} items are missing, and expect.gone.max is {expect.gone.max}"
        return Code.EXPECT_GONE.finding(run.site, f"{message}; {Meanwhile.NOTHING_GONE}")
    if expect.items.max is not None and census.listed > expect.items.max:
        finding = Code.EXPECT_ITEMS.finding(run.site, f"{found}, and expect.items.max is {expect.items.max:,}")
        return finding.replace(size=1 - expect.items.max / census.listed)
    return None
