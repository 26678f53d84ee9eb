"""What a judged run found new, changed or gone, as one message for each rule of `announce`."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import jmespath

from crawler.changes.news import News, news_of
from crawler.config.announce import OLD, Announce
from crawler.export.preview import brief, is_web_url, name_field
from crawler.items import digest, is_empty, to_datetime
from crawler.runs.messages import Kind, Message
from crawler.runs.records import Run
from crawler.secrets import SECRETS
from crawler.store import Store

MOST_ITEMS = 50
_MOST_CHANGES = 4
_MOST_FACTS = 3
_VALUE_LENGTH = 60
_URL_LENGTH = 500


def announcements(store: Store, run: Run, rules: Mapping[str, Announce], only_accepted: bool = False) -> list[Message]:
    drafts = {name: _Draft(rule) for name, rule in rules.items()}
    for news in news_of(store, run, accepted=only_accepted):
        for draft in drafts.values():
            draft.offer(news)
    since = f"{to_datetime(run.start_time):%Y-%m-%dT%H:%M:%S}"
    return [
        Message(
            digest(run.id, name, only_accepted),
            run.site,
            Kind.NEWS,
            store.now(),
            draft.headline(),
            draft.entries,
            more=(more := draft.counts.total() - len(draft.entries)),
            hint=f"All of it: scrapy export {run.site} --since {since}" if more or len(draft.entries) > 3 else "",
            rule=name,
        )
        for name, draft in drafts.items()
        if draft.entries
    ]


class _Draft:
    def __init__(self, rule: Announce) -> None:
        self._when, self._fields = rule.when, sorted(rule.field_names)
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
