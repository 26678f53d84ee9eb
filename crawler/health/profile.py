"""What a site's history says is normal for its fields, its pages and the size of its list."""

from collections.abc import Mapping
from typing import Self

import msgspec

from crawler.changes import journal
from crawler.health.layout import Layout
from crawler.items import DAY, Record
from crawler.runs.records import TRACK, Run
from crawler.store import Store
from crawler.store.codec import from_values

DAYS_TO_BELIEVE = 3
"""What breaks on a Friday is often not mended before Monday."""
TIME_TO_BELIEVE = DAYS_TO_BELIEVE * DAY - 3_600_000
"""An hour short, for a daily run that starts early."""
_HALF_LIFE = 180 * DAY
_REMEMBERED_ROWS = 200


class Peak(Record):
    """The highest share of items that had some trait in one run. It fades with time."""

    share: float = 0
    time: int = 0

    def at(self, now: int) -> float:
        return float(self.share * 0.5 ** (max(0, now - self.time) / _HALF_LIFE))

    def note(self, share: float, now: int) -> None:
        if share >= self.at(now):
            self.share = round(share, 5)
            self.time = now


class Hold(Record):
    """Something unusual that each run since `since` has found."""

    since: int
    share: float = 0
    """Of the items, in the last of those runs."""
    keys: list[str] = msgspec.field(default_factory=list)
    """Some of those items."""
    needs_user: bool = False
    """Whether its place has changed, so that time cannot end it."""
    is_undone: bool = False
    """Whether the user has undone its being believed. Time does not end that either."""
    sound_page: str = ""
    """A kept page from before it began, for new items to be compared with."""

    @property
    def until(self) -> int | None:
        return None if self.needs_user or self.is_undone else self.since + TIME_TO_BELIEVE

    def is_over(self, now: int) -> bool:
        return self.until is not None and now >= self.until


class FieldProfile(Record):
    rows: float = 0
    empty: float = 0
    """Rows that were read, and those that lacked the field, with older runs weighing less."""
    empty_streak: int = 0
    """Rows in a row that lacked it, in runs that were too small to judge alone."""
    peaks: dict[str, Peak] = msgspec.field(default_factory=dict)
    holds: dict[str, Hold] = msgspec.field(default_factory=dict)
    """Both by the name of a trait."""

    def peak(self, trait: str, now: int) -> float:
        return self.peaks[trait].at(now) if trait in self.peaks else 0

    def note_peak(self, trait: str, share: float, now: int) -> None:
        if share:
            self.peaks.setdefault(trait, Peak()).note(share, now)

    def empty_share(self, now: int) -> float:
        return max(self.empty / self.rows, self.peak("empty", now)) if self.rows else 1

    def note_rows(self, empty: int, rows: int) -> None:
        weight = min(1, max(_REMEMBERED_ROWS, 3 * rows) / self.rows) if self.rows else 0
        self.empty_streak = 0
        self.rows = round(self.rows * weight + rows, 2)
        self.empty = round(self.empty * weight + empty, 2)

    def believe(self, trait: str, now: int) -> None:
        self.note_peak(trait, self.holds.pop(trait).share, now)


class PageProfile(Record):
    """Of one page type."""

    layout: Layout = msgspec.field(default_factory=Layout)
    varied: list[str] | None = None
    """The fields whose values tell its pages apart. None while it has too few items to say."""
    varied_together: list[str] = msgspec.field(default_factory=list)
    """Other fields, which do so only together, as a town and a date may."""
    keys: list[str] = msgspec.field(default_factory=list)
    """Some recent items, whose values show what each field usually holds."""
    site_names: list[str] = msgspec.field(default_factory=list)
    """What the titles of its pages share."""
    definitions: dict[str, str] = msgspec.field(default_factory=dict)
    """See `PageFacts.definitions`."""

    def edited(self, definitions: Mapping[str, str]) -> set[str]:
        """The fields that the user has changed, so that other values and places are to be expected."""
        if not self.definitions:
            return set()
        return {name for name, definition in definitions.items() if self.definitions.get(name) != definition}


class ListProfile(Record):
    """How many items the site lists."""

    runs: int = 0
    lows: list[tuple[int, int]] = msgspec.field(default_factory=list)
    """The time and size of each recent run that no later one has gone below. The last is the present size."""
    swing: Peak = msgspec.field(default_factory=Peak)
    """The largest rise or fall from one run to the next, as a share of the larger size."""
    last_fall: int = 0
    """It joins `swing` only if the next run does not bring most of those items back."""
    dips: list[tuple[int, int]] = msgspec.field(default_factory=list)
    """When each recent unusual fall began, and the size that it fell to."""
    hold: Hold | None = None
    beyond_caps: dict[str, int] = msgspec.field(default_factory=dict)
    """See `gone.strangers_beyond_caps`."""


class OpenFinding(Record):
    since: int
    accepted_size: float | None = None
    """The `Finding.size` that the user has accepted, or that time has."""


class Profile(Record):
    id: str = msgspec.field(name="track")
    """See `Run.history_id`."""
    time: int = 0
    scope_id: str = ""
    """Of its last judged run."""
    fields: dict[str, FieldProfile] = msgspec.field(default_factory=dict)
    """By `PAGE/FIELD`."""
    pages: dict[str, PageProfile] = msgspec.field(default_factory=dict)
    size: ListProfile = msgspec.field(default_factory=ListProfile)
    findings: dict[str, OpenFinding] = msgspec.field(default_factory=dict)
    """Those of the last run, by `Finding.subject`."""
    bad_pages: int = 0
    """Pages that fail in every incremental run, on a site that otherwise works."""
    dead_links: int = 0
    """Rows whose detail page is usually not found."""

    @classmethod
    def load(cls, store: Store, run: Run) -> Self:
        """A new history begins as that of earlier runs with the same `start` and `scope`, or as the one above it."""
        for key in dict.fromkeys([run.history_id, run.scope_id, run.history_id.partition("/")[0]]):
            for record in store.records(TRACK, run.site, key):
                return from_values(record, cls).replace(id=run.history_id)
        return cls(run.history_id)

    def save(self, store: Store, site: str, action: str) -> None:
        journal.remember_record(store, site, action, TRACK, self.id)
        self.time = store.now()
        store.put_record(TRACK, site, self.id, self)

    def field(self, page: str, name: str) -> FieldProfile:
        return self.fields.setdefault(f"{page}/{name}", FieldProfile())

    def page(self, name: str) -> PageProfile:
        return self.pages.setdefault(name, PageProfile())

    def fields_of(self, page: str) -> list[str]:
        return [name.removeprefix(f"{page}/") for name in self.fields if name.startswith(f"{page}/")]

    def has_lost_a_place(self, page: str, apart_from: str) -> bool:
        """Whether the last run found most values of one of the page type's fields moved or gone."""
        others = [self.field(page, name) for name in self.fields_of(page) if name != apart_from]
        return any(hold.needs_user and hold.share > 0.5 for field in others for hold in field.holds.values())
