"""Tells which stored items a page or row shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import LINK_ATTRIBUTES, Location, locations_in, normal, row_element
from crawler.authoring.inference.target import Target, comparable
from crawler.items import StoredItem, is_empty
from crawler.loaders.queries import Scope, ValueScope
from crawler.secrets import Secrets

_ENOUGH = 0.6
_TOO_COMMON = 200
_SEPARATOR = re.compile(r" [-|·•/] |: ")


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


class StoredValues:
    """The items that one page type has a part in."""

    def __init__(
        self, items: Sequence[StoredItem], targets: Sequence[Target], secrets: Secrets, linked: bool = False
    ) -> None:
        """`targets` read a page as its fields do. With `linked`, a row's link to an item's URL is evidence too."""
        self.items, self._secrets = items, secrets
        self.by_url = {item.url: item for item in items}
        self._targets = [target for target in targets if target.type not in ("text", "bool") or target.reworks]
        self._holders: dict[Any, list[int]] = defaultdict(list)
        for index, item in enumerate(items):
            for value in {*_leaves(item.values), *([normal(item.url)] if linked else ())}:
                self._holders[value].append(index)

    def at(self, url: str) -> StoredItem | None:
        return self.by_url.get(self._secrets.hide(url))

    def _stored_at(self, location: Location, scope: Scope) -> set[Any]:
        values = {comparable(location.value), location.normal}
        if len(location.text) < 300:
            values.update(_SEPARATOR.split(location.normal))
            if location.name in LINK_ATTRIBUTES or location.text.startswith(("/", "http")):
                values.add(normal(self._secrets.hide(scope.page.resolve(location.text) or "")))
        for target in self._targets:
            values.update(target.values_at(location, scope.page, {}))
        return {value for value in values if 0 < len(self._holders.get(value, ())) <= _TOO_COMMON}

    def _weight(self, value: Any) -> float:
        """A rare text tells an item; a number does so only beside others."""
        weight: float = (1 if isinstance(value, str) and len(value) > 2 else 0.4) / len(self._holders[value]) ** 0.5
        return weight

    def known_locations(self, scope: Scope) -> list[Location]:
        """Those that show a stored value, the most telling first."""
        weighed = [
            (max(map(self._weight, self._stored_at(location, scope)), default=0), location)
            for location in locations_in(scope)
        ]
        return [location for weight, location in sorted(weighed, key=lambda entry: -entry[0]) if weight]

    def _evidence(self, scope: Scope) -> Counter[int]:
        is_page = row_element(scope) is None and not isinstance(scope, ValueScope)
        shown: dict[Any, float] = {}
        for location in locations_in(scope):
            # A page shows other items beside its own, but not in its heading.
            stress = 1.0
            if is_page and location.element is not None:
                layout = layout_of(scope.page)
                is_aside = layout.is_boilerplate(location.element)
                stress = 3 if location.element in layout.headlines else 0.3 if is_aside else 1
            for value in self._stored_at(location, scope):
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
