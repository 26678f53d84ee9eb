"""Delivers the messages that wait in the store. One leaves it only when each of its addresses has taken it."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from crawler.alerts import services
from crawler.alerts.recipients import Recipients, address_id
from crawler.alerts.wording import digest_of, text_of
from crawler.items import DAY, MINUTE
from crawler.runs.messages import Kind, Message, delete_message, save_message, waiting_messages
from crawler.store import Store, presence

CLAIM_LASTS = 10 * MINUTE
"""Milliseconds after which a sender on another machine is taken for dead."""
RETRIED_FOR = 30 * DAY
"""How long one address is waited for, where another has the message."""

logger = logging.getLogger(__name__)


def deliver(store: Store, recipients: Mapping[str, Recipients], *, as_digest: bool = False) -> None:
    """Sends what waits for these sites. In a digest, each address gets all their alerts as one message."""
    claimed = [
        message
        for site, who in recipients.items()
        if waiting_messages(store, site)
        for message in store.atomically(site, partial(_claim, store, site, who, as_digest))
    ]
    due: defaultdict[str, list[Message]] = defaultdict(list)
    for message in sorted(claimed, key=lambda message: message.time):
        for address in _owed(message, recipients[message.site]):
            due[address].append(message)
    try:
        for address, messages in due.items():
            number = recipients[messages[0].site].addresses_for(messages[0]).index(address) + 1
            _send_all(store, address, f"notify URL {number}", messages, as_digest)
    finally:
        for message in claimed:
            _release(store, message, recipients[message.site])


def send_now(addresses: Sequence[str], message: Message) -> bool:
    """For when there is no store in which it could wait. Says whether any address took it."""
    text = text_of(message, message.time)
    return "" in [_send(address, f"notify URL {number}", text) for number, address in enumerate(addresses, 1)]


def _claim(store: Store, site: str, who: Recipients, as_digest: bool) -> list[Message]:
    """So that workers that end together send each message once."""
    now = store.now()
    claimed = []
    for message in waiting_messages(store, site):
        is_taken = message.sender and now - message.claim_time < CLAIM_LASTS and not presence.is_dead(message.sender)
        waits = who.waits_for_digest and not as_digest and message.kind != Kind.NEWS
        if is_taken or waits:
            continue
        if who.addresses_for(message):
            message.sender = presence.own_name()
            message.claim_time = now
            save_message(store, message)
            claimed.append(message)
        elif who.has_all_rules:
            _set_aside(store, message)
    return claimed


def _set_aside(store: Store, message: Message) -> None:
    """Its address was removed, or is only missing from this shell. So it is no trouble, but is kept for a time."""
    if store.now() - message.time > RETRIED_FOR:
        delete_message(store, message)
    elif message.error:
        message.error = ""
        save_message(store, message)


def _owed(message: Message, who: Recipients) -> list[str]:
    return [address for address in who.addresses_for(message) if address_id(address) not in message.delivered_to]


def _send_all(store: Store, address: str, label: str, messages: Sequence[Message], as_digest: bool) -> None:
    """In order. A service that is down is asked twice at most, and one refused message holds up no other."""
    alerts = [message for message in messages if as_digest and message.kind != Kind.NEWS]
    parcels = [*([alerts] if alerts else []), *([message] for message in messages if message not in alerts)]
    failures = 0
    error = ""
    for parcel in parcels:
        if failures < 2:
            error = _send(address, label, digest_of(parcel, store.now()))
            failures += bool(error)
        for message in parcel:
            if error:
                message.error = error
            else:
                message.delivered_to.append(address_id(address))
                save_message(store, message)


def _send(address: str, label: str, text: services.Text) -> str:
    """Gives what went wrong."""
    label += f" ({address.partition('://')[0][:20] if '://' in address else 'no scheme'})"
    noun = "announcement" if text.kind == Kind.NEWS else "alert"
    try:
        services.send(address, text)
    except services.DeliveryError as error:
        logger.warning("The %s could not be sent to %s: %s", noun, label, error)
        return f"{label}: {error}"
    logger.info("Sent the %s to %s", noun, label)
    return ""


def _release(store: Store, message: Message, who: Recipients) -> None:
    if not _owed(message, who) or (message.delivered_to and store.now() - message.time > RETRIED_FOR):
        delete_message(store, message)
    else:
        message.sender = ""
        message.claim_time = 0
        save_message(store, message)
