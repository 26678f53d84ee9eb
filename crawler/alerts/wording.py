"""Messages as the text that is sent: one by itself, or several as a digest."""

from collections.abc import Iterator, Sequence
from functools import partial

from crawler.alerts.services import Text
from crawler.items import MINUTE, utc_minute
from crawler.program import as_typed
from crawler.runs.messages import Kind, Message

_LATE = 15 * MINUTE
"""A message that is older than this says when it was written."""


def text_of(message: Message, now: int) -> Text:
    return Text(f"Sitewright: {_heading(message)}", Kind(message.kind), partial(_bodies, message, now))


def digest_of(messages: Sequence[Message], now: int) -> Text:
    if len(messages) == 1:
        return text_of(messages[0], now)
    latest = {message.site: message.kind for message in messages}
    troubled = sum(kind == Kind.TROUBLE for kind in latest.values())
    counts = ((troubled, "needs attention", "need attention"), (len(latest) - troubled, "is ok again", "are ok again"))
    title = ", ".join(
        f"1 site {one}" if count == 1 else f"{count} sites {many}" for count, one, many in counts if count
    )
    worst_first = sorted(messages, key=lambda message: (latest[message.site] != Kind.TROUBLE, message.site))
    return Text(
        f"Sitewright: {title}", Kind.TROUBLE if troubled else Kind.RECOVERY, partial(_digests, worst_first, now)
    )


def _heading(message: Message) -> str:
    return f"{message.site} {message.headline}"


def _lead(message: Message, now: int) -> str:
    when = f" (as of {utc_minute(message.time)} UTC)" if now - message.time > _LATE else ""
    return f"{_heading(message)}{when}."


def _entries(message: Message, shown: int) -> list[str]:
    entries = message.entries[:shown]
    if message.kind != Kind.NEWS:
        entries = [f"- {as_typed(entry)}" for entry in entries]
    left_out = len(message.entries) - len(entries) + message.more
    return [*entries, *([f"… and {left_out:,} more"] if left_out and entries else [])]


def _bodies(message: Message, now: int) -> Iterator[str]:
    gap = "\n\n" if message.kind == Kind.NEWS else "\n"
    lead = _lead(message, now)
    hint = as_typed(message.hint)
    for shown in range(len(message.entries), 0, -1):
        yield gap.join(filter(None, [lead, *_entries(message, shown), hint]))
    if message.entries:  # for a text message, the first entry is worth more than the hint
        yield message.entries[0]
        yield " ".join(message.entries[0].split())[:100] + "…"
    else:
        yield f"{lead} {hint}".strip()
        yield lead


def _digests(messages: Sequence[Message], now: int) -> Iterator[str]:
    """Every site is named before any has its details."""
    hint = as_typed("See: scrapy status")
    for shown in (5, 1):
        yield "\n\n".join([*("\n".join([_lead(each, now), *_entries(each, shown)]) for each in messages), hint])
    for count in range(len(messages), 0, -1):
        rest = [f"… and {len(messages) - count:,} more"] if count < len(messages) else []
        yield "\n".join([*(_lead(each, now) for each in messages[:count]), *rest, hint])
