"""Tells which stored item each row of a page that is read again is, where an edit has changed the rows' keys."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from crawler.items import Item, StoredItem, digest, is_empty

Pair = tuple[StoredItem, Item]


def pair_up(stored: Sequence[StoredItem], read: Sequence[Item], is_one_item: bool) -> tuple[list[Pair], list[Item]]:
    """Gives the pairs, and the rows that are left over."""
    if is_one_item and len(stored) == len(read) == 1:
        return [(stored[0], read[0])], []
    left = {item.key: item for item in stored}
    pairs = []
    others = []
    for item in read:
        if item.key in left:
            pairs.append((left.pop(item.key), item))
        else:
            others.append(item)
    if not (left and others) or not (names := _unedited_fields(stored, read)):
        return pairs, others
    groups: dict[str, tuple[list[StoredItem], list[Item]]] = defaultdict(lambda: ([], []))
    for old in left.values():
        groups[_likeness(old, names)][0].append(old)
    for item in others:
        groups[_likeness(item, names)][1].append(item)
    unpaired = []
    for olds, news in groups.values():
        # Among items that are equal in every value it does not matter which is taken. Among others it would be a guess.
        if len(olds) == len(news) and all(old.values == olds[0].values for old in olds):
            pairs += zip(olds, news, strict=True)
        else:
            unpaired += news
    return pairs, unpaired


def _unedited_fields(stored: Sequence[StoredItem], read: Sequence[Item]) -> list[str]:
    """Those whose values on one side are all there on the other. Either side may have more rows."""
    names = []
    for name in {name for item in stored for name in item.values if not is_empty(item.values[name])}:
        old, new = (Counter(digest(item.values.get(name)) for item in items) for items in (stored, read))
        if old <= new or new <= old:
            names.append(name)
    return names


def _likeness(item: Item | StoredItem, names: Collection[str]) -> str:
    return digest([item.values.get(name) for name in names])
