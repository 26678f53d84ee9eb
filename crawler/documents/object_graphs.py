"""Data that shares its parts, or holds code, made into plain JSON values."""

from dataclasses import dataclass
from typing import Any

from crawler.errors import UnreadableError

CUT_SHORT = "stops in the middle of its data; if `regex` cut it there, let it match more"
MAX_VALUES = 2_000_000
"""Parts that refer to each other multiply when they are written out."""


@dataclass(frozen=True, slots=True)
class Code:
    """Stands for a value that only running a script would give."""

    source: str

    def __bool__(self) -> bool:
        return False


def as_tree(value: Any, *, keeps_code: bool = False) -> Any:
    """A copy in which what holds itself is None, and so is `Code`."""
    path: set[int] = set()
    room = MAX_VALUES

    def copied(value: Any) -> Any:
        nonlocal room
        if type(value) not in (dict, list):
            return None if type(value) is Code and not keeps_code else value
        if id(value) in path:
            return None
        if (room := room - len(value)) < 0:
            raise UnreadableError(f"holds more than {MAX_VALUES:,} values once its references are followed")
        path.add(id(value))
        copy = {key: copied(one) for key, one in value.items()} if type(value) is dict else list(map(copied, value))
        path.remove(id(value))
        return copy

    return copied(value)


def is_nuxt_payload(value: Any) -> bool:
    """Nuxt 3 writes one flat list, in which a number inside an object or list is the position of a value."""
    if type(value) is not list or len(value) < 2:
        return False
    first = value[0]
    if type(first) is dict:
        is_nuxts = "data" in first and ("serverRendered" in first or "prerenderedAt" in first)
        return is_nuxts and all(type(position) is int for position in first.values())
    return first in (["ShallowReactive", 1], ["Reactive", 1])


def unflattened(flat: list[Any]) -> Any:
    made: dict[int, Any] = {}

    def at(position: int) -> Any:
        if position < 0:  # undefined, NaN and the like
            return None
        if position not in made:
            made[position] = None  # what holds itself ends here
            made[position] = built(flat[position])
        return made[position]

    def built(entry: Any) -> Any:
        match entry:
            case dict():
                return {key: at(position) for key, position in entry.items()}
            case ["Set", *positions]:
                return list(map(at, positions))
            case ["Map" | "null" as kind, *pairs]:
                keys = map(at, pairs[::2]) if kind == "Map" else pairs[::2]
                return dict(zip(map(str, keys), map(at, pairs[1::2]), strict=True))
            case ["BigInt", str(digits)]:
                return int(digits)
            case ["EmptyRef" | "EmptyShallowRef", int(position)]:
                return {"0": 0, "false": False, '""': ""}.get(at(position))
            case [str(kind), inner, *_]:  # a reactive wrapper around a position, or a date or regex as it is written
                return at(inner) if type(inner) is int and kind != "Object" else inner
            case list():
                return list(map(at, entry))
        return entry

    try:
        return as_tree(at(0))
    except UnreadableError:
        raise
    except (IndexError, TypeError, ValueError):
        raise UnreadableError("is a Nuxt payload with a reference that leads nowhere") from None
