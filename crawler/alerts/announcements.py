"""What a site's log has gained of new, changed and gone items, as one message for each rule of `announce`."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import jmespath

from crawler.alerts.recipients import Recipients
from crawler.changes import journal
from crawler.changes.news import Announced, News, news_between
from crawler.config.announce import OLD, Announce
from crawler.export.preview import brief, is_web_url, name_field
from crawler.items import digest, is_empty, to_datetime
from crawler.runs.messages import Kind, Message, save_message
from crawler.runs.records import Outcome, runs_of
from crawler.secrets import SECRETS
from crawler.store import Store

MOST_ITEMS = 50
_MOST_CHANGES = 4
_MOST_FACTS = 3
_VALUE_LENGTH = 60
_URL_LENGTH = 500


def announce(store: Store, site: str, who: Recipients) -> None:
    """Queues the news that the log has gained, as far as it has been judged. A site's first run has none."""
    announced = Announced.load(store, site)
    if announced is None:  # an address that was just added hears nothing of the past
        store.atomically(site, partial(_queue, store, site, None, [], store.last_seq(site)))
        return
    last_seq, is_first = _last_judged(store, site)
    if last_seq <= announced.seq:
        return
    starts = {} if is_first else {name: announced.withdrawn.get(name, announced.seq) for name in who.rules}
    messages: list[Message] = []
    for start in set(starts.values()):
        rules = {name: rule for name, rule in who.rules.items() if starts[name] == start}
        messages += filter(who.addresses_for, announcements(store, site, rules, start, last_seq))
    store.atomically(site, partial(_queue, store, site, announced, messages, last_seq))


def _last_judged(store: Store, site: str) -> tuple[int, bool]:
    """Where the last run with a verdict, or its accept, ends in the log; and whether that run is the site's first."""
    judged = {run.id: run for run in runs_of(store, site) if run.outcome in (Outcome.OK, Outcome.DEGRADED)}
    for end in journal.action_ends(store, site):
        if run := judged.get(end.action):
            accepted = next(journal.undoable(store, site, journal.accept_action(run)), None)
            return (accepted[0] if accepted else end).seq, run.id == next(iter(judged))
    return 0, True


def _queue(store: Store, site: str, announced: Announced | None, messages: list[Message], last_seq: int) -> None:
    if Announced.load(store, site) == announced:  # else another worker was quicker
        for message in messages:
            save_message(store, message)
        Announced(last_seq).save(store, site)


def announcements(store: Store, site: str, rules: Mapping[str, Announce], after: int, last_seq: int) -> list[Message]:
    """One message for each rule that has something to tell of that stretch of the log."""
    drafts = {name: _Draft(rule) for name, rule in rules.items()}
    for news in news_between(store, site, after, last_seq):
        for draft in drafts.values():
            draft.offer(news)
    messages = []
    for name, draft in drafts.items():
        if draft.entries:
            message = Message(digest(name, after), site, Kind.NEWS, store.now(), draft.headline(), draft.entries)
            message.more = draft.counts.total() - len(draft.entries)
            if message.more or len(draft.entries) > 3:
                since = to_datetime(next(store.scan_events(site, after=after))[0].time)
                message.hint = f"All of it: scrapy export {site} --since {since:%Y-%m-%dT%H:%M:%S}"
            messages.append(message.replace(rule=name, after_seq=after, last_seq=last_seq))
    return messages


class _Draft:
    def __init__(self, rule: Announce) -> None:
        self._when = rule.when
        self._fields = sorted(rule.field_names)
        self._where = jmespath.compile(rule.where) if rule.where else None
        self.counts: Counter[str] = Counter()
        self.entries: list[str] = []

    def offer(self, news: News) -> None:
        if news.kind in self._when and self._meets_condition(news):
            self.counts[news.kind] += 1
            if len(self.entries) < MOST_ITEMS:
                self.entries.append(SECRETS.hide(describe(news, self._fields)))

    def headline(self) -> str:
        parts = [f"{self.counts[kind]:,} {kind}" for kind in ("new", "changed", "gone") if self.counts[kind]]
        return f"has {', '.join(parts)} {'item' if self.counts.total() == 1 else 'items'}"

    def _meets_condition(self, news: News) -> bool:
        if self._where is None:
            return True
        values = news.item.values
        try:
            result = self._where.search(values | {OLD: {} if news.kind == "new" else values | news.old})
        except (jmespath.exceptions.JMESPathError, TypeError):  # as where a value is null, or text among numbers
            return False
        return not (result is False or result == {} or is_empty(result))


def describe(news: News, first: list[str]) -> str:
    """A few short lines: the item's name, its values or changes with the `first` fields ahead, and its link."""
    values = news.item.values
    title = name_field(values)
    names = sorted(values, key=lambda name: (name not in first, not isinstance(values[name], int | float)))
    if news.kind == "changed":
        changed = [name for name in names if name in news.old]
        lines = [f"{name}: {_change(news.old[name], values[name])}" for name in changed[:_MOST_CHANGES]]
        lines += [f"also {', '.join(changed[_MOST_CHANGES:])}"] if len(changed) > _MOST_CHANGES else []
    else:
        facts = [name for name in names if name != title and _is_worth_a_line(values[name])]
        lines = [f"{name}: {_short(values[name])}" for name in facts[:_MOST_FACTS]]
    word = "Back" if news.is_back else news.kind.capitalize()
    link = next((values[name] for name in ("url", "link") if is_web_url(values.get(name))), news.item.url)
    heading = f"{word}: {brief(values[title], 100)}" if title else word
    return "\n".join([heading, *lines, *([link] if is_web_url(link) and len(link) <= _URL_LENGTH else [])])


def _is_worth_a_line(value: Any) -> bool:
    return not (is_empty(value) or isinstance(value, dict) or is_web_url(value))


def _short(value: Any) -> str:
    return brief(int(value) if isinstance(value, float) and value.is_integer() else value, _VALUE_LENGTH) or "(empty)"


def _change(old: Any, new: Any) -> str:
    """Long texts are shown from where they differ."""
    if isinstance(old, str) and isinstance(new, str):
        same = next(
            (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
        )
        if same > _VALUE_LENGTH * 2 // 3:
            old, new = (f"…{text[same - 15 : same + _VALUE_LENGTH]}" for text in (old, new))
    return f"{_short(old)} → {_short(new)}"
