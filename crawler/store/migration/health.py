"""Turns what formats 1 and 2 knew to be normal for a site into its profiles."""

from crawler.items import Values
from crawler.store import Store

_KIND = "track"
_BELIEVED_AFTER = 71 * 3_600_000
_TRAITS = {
    "is 0, unlike all its other values": "zero_amount",
    "seems to have a misplaced decimal point": "moved_point",
    "holds a date or a link, where it always held text": "date_or_link",
    "is now empty where nothing else has changed": "vanished",
    "is now the same in items where it used to differ": "merged",
}
_BELIEVED_SHARE = 0.05


def migrate(store: Store, site: str) -> None:
    """Each keeps its key, under which a site's next run with the same `start` and `scope` finds it."""
    for record in store.records(_KIND, site):
        if "scope_id" not in record:
            store.put_record(_KIND, site, record["track"], upgraded_profile(record))


def upgraded_profile(baseline: Values) -> Values:
    time = baseline.get("time", 0)
    fields: Values = {
        name: {"rows": rows, "empty": rows - filled, "peaks": {}}
        for name, (filled, rows) in baseline.get("fills", {}).items()
    }
    for name, (low, since) in baseline.get("lows", {}).items():
        if name in fields:
            fields[name]["peaks"]["empty"] = {"share": 1 - low, "time": int(since)}
    for name, (first, last) in baseline.get("oddities", {}).items():
        field, _, reason = name.rpartition("/")
        if field in fields and reason in _TRAITS and last - first >= _BELIEVED_AFTER:
            fields[field]["peaks"][_TRAITS[reason]] = {"share": _BELIEVED_SHARE, "time": last}
    return {
        "track": baseline["track"],
        "scope_id": baseline["track"],
        "time": time,
        "fields": fields,
        "pages": baseline.get("pages", {}),
        "size": _size(baseline.get("item_counts", []), time),
        "bad_pages": baseline.get("tolerated", 0),
        "dead_links": baseline.get("dead_links", 0),
    }


def _size(counts: list[int], time: int) -> Values:
    if not counts:
        return {}
    swing = {"share": 1 - min(counts) / max(counts), "time": time}
    return {"runs": len(counts), "lows": [[time, min(counts)], [time, counts[-1]]], "swing": swing}
