"""Picks the stored items on which a selector is likeliest to go wrong."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from crawler.authoring.inference import regexes
from crawler.config.template import as_text
from crawler.items import StoredItem, is_empty


def unusual_items(items: Sequence[StoredItem], fields: Iterable[str], most: int) -> list[StoredItem]:
    """The fields take turns, so that each has its most unusual values among them."""
    turns = zip_longest(*(_unusual_in(name, items) for name in fields))
    return list({item.key: item for item in chain.from_iterable(turns) if item}.values())[:most]


def _unusual_in(name: str, items: Sequence[StoredItem]) -> Iterator[StoredItem]:
    filled = [item for item in items if not is_empty(item.values.get(name))]
    lists = [item for item in filled if isinstance(item.values[name], list) and len(item.values[name]) > 1]
    yield from sorted(lists, key=lambda item: -len(item.values[name]))[:2]
    yield from [item for item in items if is_empty(item.values.get(name))][: bool(filled)]
    by_shape: dict[str, list[StoredItem]] = {}
    for item in filled:
        by_shape.setdefault(regexes.shape(as_text(item.values[name])[:40]), []).append(item)
    yield from (alike[0] for alike in sorted(by_shape.values(), key=len)[:-1][:1])
    yield from sorted(filled, key=lambda item: -len(as_text(item.values[name])))[:1]
