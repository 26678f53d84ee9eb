"""Ranks candidates of any kind by their named features, with one table of fitted weights.

A cost is a negative log-odds: of two candidates, the one that costs 1 less is e times as likely to be right.
"""

import math
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from crawler.authoring.inference.weights import WEIGHTS

SURE_MARGIN = math.log(4)
"""A candidate is doubted unless it is four times as likely as the best one that gives other values."""
_MOST_TRIED = 200


class Features:
    """Amounts by the names in `WEIGHTS`. An amount is positive where it speaks against the candidate."""

    __slots__ = ("amounts", "cost")

    def __init__(self, **amounts: float) -> None:
        self.amounts = tuple(entry for entry in amounts.items() if entry[1])
        self.cost: float = sum(WEIGHTS[name] * amount for name, amount in self.amounts)

    def __add__(self, other: "Features") -> "Features":
        total = Features.__new__(Features)
        total.amounts = self.amounts + other.amounts
        total.cost = self.cost + other.cost
        return total

    def __getitem__(self, name: str) -> float:
        return sum(amount for own, amount in self.amounts if own == name)

    def __repr__(self) -> str:
        return " ".join(f"{name}={self[name]:.2g}" for name in dict(self.amounts))


class Ranked(Protocol):
    @property
    def features(self) -> Features: ...


T = TypeVar("T", bound=Ranked)
U = TypeVar("U", bound=Ranked)


def cheapest_first(candidates: Iterable[T]) -> list[T]:
    return sorted(candidates, key=lambda one: one.features.cost)


def rank(candidates: Iterable[T], test: Callable[[T], U | None], reach: float = SURE_MARGIN) -> list[U]:
    """The candidates that pass the test and come within `reach` of the best, cheapest first.

    The test may only add to a candidate's cost, so most need never be tested.
    """
    passed: list[U] = []
    limit = math.inf
    for tried, candidate in enumerate(cheapest_first(candidates)):
        if candidate.features.cost >= limit or (passed and tried > _MOST_TRIED):
            break
        if (result := test(candidate)) is not None:
            passed.append(result)
            limit = min(limit, result.features.cost + reach)
    return [one for one in cheapest_first(passed) if one.features.cost < limit]


def share(count: float, total: float) -> float:
    """The amount for a flaw that some rows have. It is a root, since the first such row says the most."""
    return math.sqrt(min(count / total, 1)) if total and count > 0 else 0
