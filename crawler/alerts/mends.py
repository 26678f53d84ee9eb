"""Tells of the mend that a run found."""

from crawler.runs.mends import Mend, MendState, mends_of, save_mend
from crawler.runs.messages import Kind, Message, save_message
from crawler.runs.records import Outcome, Run
from crawler.store import Store


def report_mend(store: Store, run: Run) -> None:
    """Queues one message for each mend, after the run's own."""
    for mend in mends_of(store, run.site):
        if mend.run == run.id and mend.state != MendState.UNDONE and not mend.is_told:
            save_message(store, _message(mend, run, store.now() + 1))
            save_mend(store, mend.replace(is_told=True))


def _message(mend: Mend, run: Run, time: int) -> Message:
    write = f"scrapy repair {mend.site} --write"
    if mend.state == MendState.USED:
        headline = "has mended itself after a redesign"
        entries = mend.changes
        hint = f"To put this into its file: {write}\nTo take it back: scrapy undo {mend.site}"
    else:
        headline = "has a mend to offer"
        entries = [*mend.changes, *(f"not used, since {objection}" for objection in mend.objections[:1])]
        hint = f"If it is right: {write}"
    kind = Kind.RECOVERY if run.outcome == Outcome.OK else Kind.TROUBLE
    return Message(f"mend-{mend.id}", mend.site, kind, time, headline, entries, hint=hint)
