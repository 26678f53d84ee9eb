"""What a replay or an undo did, in words."""

import json
from collections.abc import Iterator
from typing import Any

from crawler.housekeeping.undo import Action, Undone
from crawler.items import to_datetime
from crawler.snapshots.replay import Fate, FieldReport, Replay

_SHOWN_CHARACTERS = 60
_SHOWN_ERRORS = 5
_FATES = {
    Fate.FILLED: "filled in {:,}",
    Fate.CHANGED: "changed in {:,}",
    Fate.EMPTIED: "not found in {:,}, which keep their values",
    Fate.WITHHELD: "different in {:,}, which keep their values, since a replay runs no pipelines",
    Fate.ADDED: "empty in {:,}",
    Fate.CONFIRMED: "right again in {:,}, whose held changes go",
}


def describe_replay(found: Replay) -> Iterator[str]:
    yield f"{found.site}: {replay_summary(found)}"
    for name, field in found.fields.items():
        yield f"  {name}: {describe_fates(field)}"
        for sample in field.samples:
            yield f"    {_short(sample.old)} -> {_short(sample.new)}  {sample.url}"
    yield from (f"  {remark}" for remark in replay_remarks(found))


def replay_summary(found: Replay) -> str:
    verb = "changed" if found.is_written else "would change"
    new = f", and {found.new:,} {'added' if found.is_written else 'would be added'}" if found.new else ""
    return f"read {found.pages:,} kept pages; {found.changed:,} of {found.items:,} items {verb}{new}"


def describe_fates(field: FieldReport) -> str:
    return "; ".join(_FATES[fate].format(count) for fate, count in field.items.most_common())


def replay_remarks(found: Replay) -> Iterator[str]:
    yield from (f"new: {_short(sample.new)}  {sample.url}" for sample in found.new_samples)
    for count, text in (
        (found.unpaired, "stored items are no longer read from their pages, and stay as they are"),
        (found.without_page, "stored items have no kept page"),
        (found.left_to_crawl, "rows may be new, and are left to the next crawl"),
    ):
        if count:
            yield f"{count:,} {text}"
    for error, count in found.errors.most_common(_SHOWN_ERRORS):
        yield f"{count:,} pages failed: {error}  {found.error_urls[error]}"


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."


def describe_action(action: Action) -> str:
    return f"the {action.kind} of {to_datetime(action.time).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def describe_undone(undone: Undone) -> str:
    counts = {
        "new items removed": undone.removed,
        "new items held again": undone.held_again,
        "items restored": undone.restored,
        "no longer gone": undone.live_again,
        "gone again": undone.gone_again,
        "items' held changes taken back": undone.held_changes,
        "given their earlier keys": undone.rekeyed,
    }
    done = [
        f"{len(keys):,} {text.replace('items', 'item') if len(keys) == 1 else text}".replace("item'", "item's")
        for text, keys in counts.items()
        if keys
    ]
    return f"undid {describe_action(undone.action)}: {', '.join(done) or 'it had changed no item'}"
