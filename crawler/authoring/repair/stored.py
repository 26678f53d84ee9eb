"""Tells which stored items a page or row shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Any

from crawler.authoring.inference import regexes
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import LINK_ATTRIBUTES, Location, is_whole_page, locations_in, normal
from crawler.authoring.inference.target import Target, comparable
from crawler.authoring.repair.working_copy import SELECT_KEYS, WorkingCopy, without
from crawler.config.template import as_text
from crawler.items import StoredItem, is_empty
from crawler.loaders.queries import Scope

_ENOUGH = 0.6
_TOO_COMMON = 200
_MOST_LOCATIONS = 2000
_SEPARATOR = re.compile(r" [-|·•/] |: ")


@dataclass(frozen=True, eq=False)
class Pair:
    """A row or page, and the stored item that it shows."""

    scope: Scope
    item: StoredItem
    evidence: float


class StoredValues:
    """The items that one page type has a part in. A list's fields are stored with the items of its detail pages."""

    def __init__(self, copy: WorkingCopy, name: str, items: Sequence[StoredItem]) -> None:
        config = copy.site.pages[name]
        types = {other for other in copy.site.pages if other == name or name in copy.site.carriers(other)}
        self.items = [item for item in items if item.page in types]
        self._secrets = copy.site.secrets
        self._by_url = {item.url: item for item in self.items}
        specs = {field: copy.entries(name, "fields", field)[0] for field in config.stored_fields}
        targets = [Target(field, without(spec, SELECT_KEYS), copy.setting) for field, spec in specs.items()]
        self._converting = [one for one in targets if _converts(one)]
        self._holders: dict[Any, list[StoredItem]] = defaultdict(list)
        for item in self.items:
            for value in {*_leaves(item.values), *([normal(item.url)] if config.detail else ())}:
                self._holders[value].append(item)
        self._evidence_in: dict[Any, list[Pair]] = {}

    def at(self, url: str) -> StoredItem | None:
        return self._by_url.get(self._secrets.hide(url))

    def known_locations(self, scope: Scope) -> list[Location]:
        """Those that show a stored value, the most telling first. Numbers and dates count only where no text does."""
        for converting in ((), self._converting):
            found = ((location, self._stored_at(location, scope, converting)) for location in locations_in(scope))
            weighed = ((location, max(map(self._weight, values))) for location, values in found if values)
            weights = dict(islice(weighed, _MOST_LOCATIONS))
            if max(weights.values(), default=0) >= _ENOUGH:
                break
        return sorted(weights, key=lambda location: -weights[location])

    def only_holder(self, location: Location, scope: Scope) -> StoredItem | None:
        """The item whose own text or address stands there."""
        values = self._stored_at(location, scope, ())
        return next((self._holders[value][0] for value in values if self._weight(value) == 1), None)

    def shown_in(self, scope: Scope) -> list[Pair]:
        """The items of which it shows enough, best first."""
        place = scope.page if is_whole_page(scope) else getattr(scope, "element", scope)
        if place not in self._evidence_in:
            self._evidence_in[place] = self._shown_in(scope)
        return self._evidence_in[place]

    def pair(self, scopes: Iterable[Scope]) -> list[Pair]:
        """Each scope with the item that it shows most of, and each item once; in the scopes' order."""
        offers = [(place, pair) for place, scope in enumerate(scopes) for pair in self.shown_in(scope)[:5]]
        pairs: dict[int, Pair] = {}
        taken = set()
        # Of equals the smaller, since a group's heading may be read with the row below it.
        offers.sort(key=lambda offer: (-round(offer[1].evidence, 3), len(locations_in(offer[1].scope))))
        for place, pair in offers:
            if place not in pairs and pair.item.key not in taken:
                pairs[place] = pair
                taken.add(pair.item.key)
        return [pairs[place] for place in sorted(pairs)]

    def pair_page(self, scope: Scope, asked_url: str) -> Pair | None:
        """A page that is one item: the item at its address, unless it leads to a page about nothing stored."""
        item = self.at(scope.page.url) or self.at(asked_url)
        if item is None:
            return next(iter(self.shown_in(scope)), None)
        is_in_place = scope.page.url == asked_url or len(self.items) == 1
        is_shown = is_in_place or any(pair.item is item for pair in self.shown_in(scope))
        return Pair(scope, item, 1) if is_shown else None

    def _shown_in(self, scope: Scope) -> list[Pair]:
        stresses: dict[Any, float] = {}
        for location in locations_in(scope):
            for value in self._stored_at(location, scope, self._converting):
                stresses[value] = max(stresses.get(value, 0), _stress(location, scope))
        evidence: dict[str, float] = defaultdict(float)
        items = {}
        for value, stress in stresses.items():
            weight = stress * self._weight(value)
            for item in self._holders[value]:
                evidence[item.key] += weight
                items[item.key] = item
        ranked = Counter(evidence).most_common()
        return [Pair(scope, items[key], weight) for key, weight in ranked if weight >= _ENOUGH]

    def _stored_at(self, location: Location, scope: Scope, converting: Sequence[Target]) -> set[Any]:
        values = {location.normal if isinstance(location.value, str) else location.value}
        if len(location.text) < 300:
            values.update(_SEPARATOR.split(location.normal))
            if location.name in LINK_ATTRIBUTES or location.text.startswith(("/", "http")):
                values.add(normal(self._secrets.hide(scope.page.resolve(location.text) or "")))
            for target in converting:
                values.update(target.values_at(location, scope.page, {}))
        return {value for value in values if 0 < len(self._holders.get(value, ())) <= _TOO_COMMON}

    def _weight(self, value: Any) -> float:
        """A rare text tells an item; a number does so only beside others."""
        weight: float = (1 if isinstance(value, str) and len(value) > 2 else 0.4) / len(self._holders[value]) ** 0.5
        return weight


def _converts(target: Target) -> bool:
    """Whether its values differ from the texts that a page shows."""
    return target.type not in ("text", "bool") or target.reworks or "remove" in target.rest


def _stress(location: Location, scope: Scope) -> float:
    """A page shows other items beside its own, but not in its heading."""
    if location.element is None or not is_whole_page(scope):
        return 1
    layout = layout_of(scope.page)
    if location.element in layout.headlines:
        return 3
    return 0.3 if layout.is_boilerplate(location.element) else 1


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for inner in value if isinstance(value, list) else value.values():
            yield from _leaves(inner)
    elif not is_empty(value) and not isinstance(value, bool):
        yield comparable(value)


def unusual_items(items: Sequence[StoredItem], fields: Iterable[str], most: int) -> list[StoredItem]:
    """Those on which a selector is likeliest to go wrong. The fields take turns, so that each has its own."""
    turns = zip_longest(*(_unusual_in(name, items) for name in fields))
    return list({item.key: item for item in chain.from_iterable(turns) if item}.values())[:most]


def _unusual_in(name: str, items: Sequence[StoredItem]) -> Iterator[StoredItem]:
    """The longest lists, an empty value, the rarest form and the longest text."""
    filled = [item for item in items if not is_empty(item.values.get(name))]
    lists = [item for item in filled if isinstance(item.values[name], list) and len(item.values[name]) > 1]
    yield from sorted(lists, key=lambda item: -len(item.values[name]))[:2]
    yield from [item for item in items if is_empty(item.values.get(name))][: bool(filled)]
    by_shape = defaultdict(list)
    for item in filled:
        by_shape[regexes.shape(as_text(item.values[name])[:40])].append(item)
    yield from (alike[0] for alike in sorted(by_shape.values(), key=len)[:-1][:1])
    yield from sorted(filled, key=lambda item: -len(as_text(item.values[name])))[:1]
