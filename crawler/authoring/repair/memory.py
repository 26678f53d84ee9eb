"""What a site gave before it changed, and which of it a page or row shows."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from crawler.authoring.goals import Goal, comparable
from crawler.authoring.spots import LINK_ATTRIBUTES, Spot, normal, row_element, spots_of, survey
from crawler.items import StoredItem, is_empty
from crawler.loaders.queries import Scope, ValueScope
from crawler.runs.records import Outcome, runs_of
from crawler.secrets import SECRETS
from crawler.store import Store

_AT_EACH_END = 10_000
"""A site's first pages show what was stored first, or what is newest."""
_ENOUGH = 0.6
_TOO_COMMON = 200
_SEPARATOR = re.compile(r" [-|·•/] |: ")


def recall(store: Store, site: str) -> list[StoredItem]:
    """Stored items with the values of the last ok run: a broken selector may have stored wrong ones since."""
    present = (item for item in chain.from_iterable(store.scan_items(site)) if item.gone_time is None)
    items = {item.key: item for item in (*islice(present, _AT_EACH_END), *deque(present, _AT_EACH_END))}
    trusted = [run.end_time for run in runs_of(store, site) if run.outcome == Outcome.OK or run.accepted]
    if trusted and trusted[-1]:
        restored = set()
        for change in chain.from_iterable(store.scan_changes(site, since=trusted[-1] + 1)):
            if change.key in items and (change.key, change.field) not in restored and not is_empty(change.old):
                items[change.key].values[change.field] = change.old
                restored.add((change.key, change.field))
    return list(items.values())


@dataclass(frozen=True)
class Pair:
    """A row or page, and the stored item that it shows."""

    scope: Scope
    item: StoredItem
    evidence: float


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for inner in value if isinstance(value, list) else value.values():
            yield from _leaves(inner)
    elif not is_empty(value) and not isinstance(value, bool):
        yield comparable(value)


class Memory:
    """The items that one page type has a part in."""

    def __init__(self, items: Sequence[StoredItem], goals: Sequence[Goal], linked: bool = False) -> None:
        """`goals` read a page as its fields do. With `linked`, a row's link to an item's URL is evidence too."""
        self.items = items
        self.by_url = {item.url: item for item in items}
        self._goals = [goal for goal in goals if goal.type not in ("text", "bool") or goal.reworks]
        self._holders: dict[Any, list[int]] = defaultdict(list)
        for index, item in enumerate(items):
            for value in {*_leaves(item.values), *([normal(item.url)] if linked else ())}:
                self._holders[value].append(index)

    def at(self, url: str) -> StoredItem | None:
        return self.by_url.get(SECRETS.hide(url))

    def _stored_at(self, spot: Spot, scope: Scope) -> set[Any]:
        values = {comparable(spot.value), spot.normal}
        if len(spot.text) < 300:
            values.update(_SEPARATOR.split(spot.normal))
            if spot.name in LINK_ATTRIBUTES or spot.text.startswith(("/", "http")):
                values.add(normal(SECRETS.hide(scope.page.resolve(spot.text) or "")))
        for goal in self._goals:
            values.update(goal.values_at(spot, scope.page, {}))
        return {value for value in values if 0 < len(self._holders.get(value, ())) <= _TOO_COMMON}

    def _weight(self, value: Any) -> float:
        """A rare text tells an item; a number does so only beside others."""
        weight: float = (1 if isinstance(value, str) and len(value) > 2 else 0.4) / len(self._holders[value]) ** 0.5
        return weight

    def telling_spots(self, scope: Scope) -> list[Spot]:
        """Those that show a stored value, the most telling first."""
        weighed = [(max(map(self._weight, self._stored_at(spot, scope)), default=0), spot) for spot in spots_of(scope)]
        return [spot for weight, spot in sorted(weighed, key=lambda entry: -entry[0]) if weight]

    def _evidence(self, scope: Scope) -> Counter[int]:
        is_page = row_element(scope) is None and not isinstance(scope, ValueScope)
        shown: dict[Any, float] = {}
        for spot in spots_of(scope):
            # A page shows other items beside its own, but not in its heading.
            stress = 1.0
            if is_page and spot.element is not None:
                stress = 3 if spot.element.tag == "h1" else 0.3 if survey(scope.page).is_marginal(spot.element) else 1
            for value in self._stored_at(spot, scope):
                shown[value] = max(shown.get(value, 0), stress)
        evidence: Counter[int] = Counter()
        for value, stress in shown.items():
            evidence.update(dict.fromkeys(self._holders[value], stress * self._weight(value)))
        return evidence

    def pair(self, scopes: Iterable[Scope]) -> list[Pair]:
        """Each scope with the item that it shows most of, and each item once; in the scopes' order."""
        offers = []
        for place, scope in enumerate(scopes):
            for index, evidence in self._evidence(scope).most_common(5):
                item = self.items[index]
                # A broken run leaves poorer copies of an item behind.
                rank = (-round(evidence, 3), -len(list(_leaves(item.values))), item.create_time)
                offers += [(rank, place, Pair(scope, item, evidence))] if evidence >= _ENOUGH else []
        pairs: dict[int, Pair] = {}
        taken = set()
        for _, place, pair in sorted(offers, key=lambda offer: offer[:2]):
            if place not in pairs and pair.item.key not in taken:
                pairs[place] = pair
                taken.add(pair.item.key)
        return [pairs[place] for place in sorted(pairs)]

    def pair_page(self, scope: Scope, asked_url: str) -> Pair | None:
        """A page that is one item: the item at its address, unless it has become a page about nothing stored."""
        if item := self.at(scope.page.url) or self.at(asked_url):
            is_shown = len(self.items) == 1 or any(self.items[index] is item for index in self._evidence(scope))
            is_in_place = scope.page.url == asked_url
            return Pair(scope, item, 1) if is_shown or is_in_place else None
        return next(iter(self.pair([scope])), None)
