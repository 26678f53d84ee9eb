"""What has been said of a site, so that each run is reported once and lasting trouble is not repeated."""

from collections.abc import Sequence
from enum import StrEnum

import msgspec

from crawler.items import DAY, HOUR, Record, digest, to_datetime
from crawler.runs.messages import Kind, Message, save_message
from crawler.secrets import SECRETS
from crawler.store import Store
from crawler.store.codec import from_values

ALERT = "alert"
_LONGEST_SILENCE = 7 * DAY
_LONGEST_PROBLEM = 600


class Topic(StrEnum):
    RUN = "run"
    OVERDUE = "overdue"
    LOADING = "loading"
    DELIVERY = "delivery"


class OpenTrouble(Record):
    signs: list[str]
    """What tells it from other trouble."""
    since: int
    alert_time: int


class AlertState(Record):
    site: str
    reported: list[str] = msgspec.field(default_factory=list)
    """See `trouble.run_mark`."""
    troubles: dict[str, OpenTrouble] = msgspec.field(default_factory=dict)
    """By topic."""

    def alert(self, store: Store, topic: Topic, headline: str, problems: Sequence[str], signs: Sequence[str]) -> None:
        """New trouble is told in full. The same trouble gets one line after 1, 2, 4 and 8 days, and then weekly."""
        now = store.now()
        known = self.troubles.get(topic)
        last = known.alert_time if known else 0
        hint = f"See: scrapy status {self.site}"
        if known is None or not set(signs) <= set(known.signs):
            self.troubles[topic] = OpenTrouble(sorted({*signs, *(known.signs if known else ())}), now, now)
            entries = [" ".join(SECRETS.hide(problem).split())[:_LONGEST_PROBLEM] for problem in problems]
        # Less an hour, since a daily run does not end at the same minute each day.
        elif now - last >= min(max(last - known.since, DAY), _LONGEST_SILENCE) - HOUR:
            known.alert_time = now
            entries = []
            headline += f", as since {to_datetime(known.since):%Y-%m-%d}"
        else:
            return
        name = digest(topic, headline, signs, last, self.reported[-1:])
        save_message(store, Message(name, self.site, Kind.TROUBLE, now, headline, entries, hint=hint))

    def recover(self, store: Store, run_id: str, believed: list[str]) -> None:
        """After an ok run, which says nothing of its deliveries. `believed` tells of held values that it stored."""
        over = [self.troubles.pop(topic) for topic in list(self.troubles) if topic != Topic.DELIVERY]
        if over or believed:
            headline = "is ok again" if over else "has stored what was held"
            name = digest("recovery", run_id)
            save_message(store, Message(name, self.site, Kind.RECOVERY, store.now(), headline, believed))

    def save(self, store: Store) -> None:
        store.put_record(ALERT, self.site, "open", self)


def load_state(store: Store, site: str) -> tuple[AlertState, bool]:
    """The state, and whether it is new: the site had no address until now."""
    record = next(iter(store.records(ALERT, site)), {})
    return from_values(record | {"site": site}, AlertState), not record


def all_states(store: Store) -> dict[str, AlertState]:
    return {record["site"]: from_values(record, AlertState) for record in store.records(ALERT)}
