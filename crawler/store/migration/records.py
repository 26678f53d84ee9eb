"""Brings run records, the state of alerts and waiting messages up to date."""

from crawler.items import Values, digest
from crawler.store import Store
from crawler.store.events import ALL_KINDS

_COORDINATION = ("workers", "turns", "inherits", "stage", "leader", "has_crashed", "reading_id")
_UNDONE = "what this run did to the items was undone"


def migrate(store: Store, site: str) -> None:
    for run in store.records("run", site):
        store.put_record("run", site, run["id"], upgraded_run(run))
    for state in store.records("alert", site):
        if "site" in state:
            _note_what_was_announced(store, site, state.get("reported", []))
        else:
            store.put_record("alert", site, "open", _alert_state(store, site, is_open="run" in state))
    for message in store.records("outbox", site):
        if message.get("rule"):
            _place_in_the_log(store, site, message)


def _place_in_the_log(store: Store, site: str, message: Values) -> None:
    """So that undoing its run withdraws it. Its id was made of the run's."""
    for run in store.records("run", site):
        for action, is_accept in ((run["id"], False), (f"{run['id']}/accept", True)):
            if message["id"] == digest(run["id"], message["rule"], is_accept):
                found = store.scan_events(site, action=action, kinds=ALL_KINDS)
                if seqs := [event.seq for events in found for event in events]:
                    stretch = {"after_seq": seqs[0] - 1, "last_seq": seqs[-1]}
                    store.put_record("outbox", site, message["id"], message | stretch)


def _alert_state(store: Store, site: str, is_open: bool) -> Values:
    """Format 1 noted only that an alert was open, and had reported every run."""
    reported = list(map(_mark, store.records("run", site)))
    troubles = {"run": {"signs": [], "since": 0, "alert_time": 0}} if is_open else {}
    return {"site": site, "reported": reported, "troubles": troubles}


def _mark(run: Values) -> str:
    if run.get("outcome") not in ("ok", "degraded"):
        return f"{run['id']}:{run['update_time']}"
    return f"{run['id']}:accepted" if run.get("accepted") else str(run["id"])


def _note_what_was_announced(store: Store, site: str, reported: list[str]) -> None:
    """Format 2 announced by run. What came after the last such run, as from one that was stopped, is still news."""
    told = [mark for mark in reported if ":" not in mark]
    for run_id in (mark.removesuffix(":accepted") for mark in reported if mark.endswith(":accepted")):
        told += [run_id, f"{run_id}/accept"]
    latest = (next(store.scan_events(site, backward=True, action=action, kinds=ALL_KINDS), None) for action in told)
    if last_seq := max((events[0].seq for events in latest if events), default=0):
        store.put_record("announced", site, "announced", {"seq": last_seq})


def upgraded_run(run: Values) -> Values:
    if "coordination" not in run:
        run["coordination"] = {name: run.pop(name) for name in _COORDINATION if name in run}
        if run.get("end_time") is None and run.get("counts", {}).get("skipped"):
            run["counts"]["stopped_early"] = 1  # it left no mark on those tasks, so their items would seem gone
    if run.get("counts", {}).pop("skipped_unmarked", 0):
        run["counts"]["stopped_early"] = 1
    problems = run.pop("problems", [])
    return {"findings": _findings(run, problems), "is_undone": _UNDONE in problems} | run


def _findings(run: Values, problems: list[str]) -> list[Values]:
    """Formats 1 and 2 had only the texts of a run's problems, so their causes are not known."""
    is_alarm = run.get("outcome") in ("failed", "degraded") and not (run.get("accepted") or _UNDONE in problems)
    code = "run_failed" if run.get("outcome") == "failed" else "unclassified"
    return [{"code": code, "alarm": is_alarm, "message": problem} for problem in problems if problem != _UNDONE]
