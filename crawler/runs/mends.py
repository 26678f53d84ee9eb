"""The mends that runs found for a redesigned site. They are kept in the store, and not in the site file."""

from enum import StrEnum
from functools import partial

import msgspec

from crawler.config.edits import Edit, value_at, with_edits
from crawler.config.load import LoadedSite
from crawler.errors import InputError
from crawler.items import Record, Values, iso_time
from crawler.runs.findings import Cause
from crawler.runs.plan import Plan
from crawler.runs.records import RUN, Outcome, Run, decode_run
from crawler.store import Store
from crawler.store.codec import from_values

MEND = "mend"


class MendState(StrEnum):
    USED = "used"
    """It was proven, and runs read the site with it."""
    OFFERED = "offered"
    UNDONE = "undone"
    """The user took it back. Until its keys are edited, the site does not mend itself again."""


class Mend(Record):
    """Edits to the site file as its owner wrote it. Secrets in it are hidden."""

    id: str
    site: str
    state: str
    time: int
    edits: list[Edit]
    changes: list[str]
    """Each edit as a line for people."""
    diff: str
    """Of the site file, in the unified format."""
    objections: list[str] = msgspec.field(default_factory=list)
    """Why it is only offered."""
    secrets: list[str] = msgspec.field(default_factory=list)
    """The marks that stand for secrets in its edits."""
    run: str = ""
    """The run that found it."""
    is_told: bool = False

    def edits_for(self, loaded: LoadedSite) -> list[Edit]:
        """With their secrets revealed."""
        reveal = loaded.secrets.reveal_in
        return [Edit(edit.path, *reveal([edit.old, edit.new], self.secrets)) for edit in self.edits]

    def apply(self, loaded: LoadedSite) -> LoadedSite | None:
        """The mended site. None where one of the keys has been edited since, or the rest no longer goes with them."""
        edits = self.edits_for(loaded)
        if any(value_at(loaded.document.value, edit.path) != edit.old for edit in edits):
            return None
        try:
            return with_edits(loaded, edits)
        except InputError:
            return None

    def as_json(self) -> Values:
        return {
            "time": iso_time(self.time),
            "run": self.run,
            "changes": self.changes,
            "diff": self.diff,
            "objections": self.objections,
        }


def mends_of(store: Store, site: str | None = None) -> list[Mend]:
    """Oldest first."""
    return sorted((from_values(record, Mend) for record in store.records(MEND, site)), key=lambda mend: mend.time)


def latest(mends: list[Mend], state: MendState) -> Mend | None:
    """A later mend takes in the earlier ones, which are kept for `undo`."""
    return next((mend for mend in reversed(mends) if mend.state == state), None)


def with_mend(store: Store, loaded: LoadedSite) -> LoadedSite:
    """The site as its runs read it."""
    mend = latest(mends_of(store, loaded.site.name), MendState.USED)
    return (mend and mend.apply(loaded)) or loaded


def is_due(store: Store, plan: Plan) -> bool:
    """Whether a redesign degraded the last run of this very site file."""
    last = next(map(decode_run, store.latest_records(RUN, plan.site.name).values()), None)
    if last is None or last.config_id != plan.config_id or last.accepted:
        return False
    return last.outcome == Outcome.DEGRADED and Cause.REDESIGN in last.causes


def drop_lapsed(store: Store, loaded: LoadedSite) -> None:
    """Forgets the mends whose keys have been edited. A call with `-a` only goes without them."""
    for mend in mends_of(store, loaded.site.name):
        if mend.apply(loaded) is None and not loaded.document.is_overridden(("pages",)):
            store.atomically(mend.site, partial(delete_mend, store, mend))


def add_mend(store: Store, mend: Mend) -> None:
    """It takes the place of any offer. An offer that is made again is not told again."""
    for offer in mends_of(store, mend.site):
        if offer.id == mend.id and offer.state == MendState.OFFERED:
            mend = offer.replace(objections=mend.objections)
        elif offer.state == MendState.OFFERED:
            delete_mend(store, offer)
    save_mend(store, mend)


def note_run(store: Store, run: Run) -> None:
    """A mend is found before its run has an id."""
    for mend in mends_of(store, run.site):
        if not mend.run:
            store.atomically(run.site, partial(save_mend, store, mend.replace(run=run.id)))


def save_mend(store: Store, mend: Mend) -> None:
    store.put_record(MEND, mend.site, mend.id, mend)


def delete_mend(store: Store, mend: Mend) -> None:
    store.delete_record(MEND, mend.site, mend.id)


def take_back(store: Store, site: str, run_id: str) -> None:
    """Ends the mend that a run began to use."""
    for mend in mends_of(store, site):
        if mend.run == run_id and mend.state == MendState.USED:
            save_mend(store, mend.replace(state=MendState.UNDONE))
