"""Alerts and announcements as the store keeps them until they are delivered."""

from enum import StrEnum

import msgspec

from crawler.items import Record
from crawler.store import Store
from crawler.store.codec import from_values

OUTBOX = "outbox"


class Kind(StrEnum):
    TROUBLE = "trouble"
    RECOVERY = "recovery"
    NEWS = "news"


class Message(Record):
    id: str
    """The same when a crash makes it be written twice."""
    site: str
    kind: str
    time: int
    headline: str
    """What follows the site's name in the title. It holds no scraped text."""
    entries: list[str] = msgspec.field(default_factory=list)
    """Problems or items. A service that takes only short messages gets the first of them."""
    more: int = 0
    """How many further entries were left out."""
    hint: str = ""
    rule: str = ""
    """The id of the `announce` rule that made it."""
    after_seq: int = 0
    last_seq: int = 0
    """The stretch of the site's log that an announcement tells of."""
    delivered_to: list[str] = msgspec.field(default_factory=list)
    """Ids of addresses. The addresses themselves hold credentials."""
    error: str = ""
    """Why the last delivery failed."""
    sender: str = ""
    """The process that is sending it, since `claim_time`."""
    claim_time: int = 0


def waiting_messages(store: Store, site: str | None = None) -> list[Message]:
    """Oldest first."""
    messages = (from_values(record, Message) for record in store.records(OUTBOX, site))
    return sorted(messages, key=lambda message: message.time)


def save_message(store: Store, message: Message) -> None:
    store.put_record(OUTBOX, message.site, message.id, message)


def delete_message(store: Store, message: Message) -> None:
    store.delete_record(OUTBOX, message.site, message.id)
