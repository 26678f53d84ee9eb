"""Chooses the selector that gives a field's known values and is likeliest to give those not yet seen."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from crawler.authoring import patterns
from crawler.authoring.candidates import Candidate, Hit, candidates, hits
from crawler.authoring.embedded import Spec
from crawler.authoring.goals import Case, Goal, comparable
from crawler.config.template import as_text
from crawler.items import is_empty
from crawler.loaders.queries import Scope

_MAX_TRIES = 200
_SOURCES = 3
"""The cases from which candidates are drawn. All cases judge them."""
_MISS = 30
"""What it costs to miss every known value."""


@dataclass(frozen=True)
class Learned:
    selector: Spec
    cost: float
    values: list[Any]
    """What it gives for each case."""
    met: int
    """How many of the cases that have a value it gives back."""
    filled: float
    """The share of the other rows or pages on which it finds something."""


def learn_field(
    goal: Goal, cases: Sequence[Case], others: Sequence[Scope] = (), known: Iterable[Hit] | None = None
) -> Learned | None:
    """`others` are rows or pages of the same kind whose values are not known. `known` is where the first case's is."""
    if known is None:
        located = ((case, found) for case in cases if not is_empty(case.wanted) and (found := hits(goal, case)))
        sources = list(islice(located, _SOURCES))
    else:
        sources = [(cases[0], list(known))]
    cheapest: dict[str, tuple[Candidate, Case]] = {}
    for case, found in sources:
        for candidate in (candidate for hit in found for candidate in candidates(goal, case.scope, hit)):
            key = repr(candidate.selector)
            if key not in cheapest or candidate.cost < cheapest[key][0].cost:
                cheapest[key] = candidate, case
    ranked = sorted(cheapest.values(), key=lambda entry: (entry[0].cost, len(repr(entry[0].selector))))
    best: Learned | None = None
    for tries, (candidate, source) in enumerate(ranked):
        # Trying a candidate only ever adds to its cost.
        if best and (candidate.cost >= best.cost or tries > _MAX_TRIES):
            break
        tried = _try(goal, candidate, source, cases, others, best.cost if best else math.inf)
        if tried and (best is None or tried.cost < best.cost):
            best = tried
    return best


def _try(
    goal: Goal, candidate: Candidate, source: Case, cases: Sequence[Case], others: Sequence[Scope], to_beat: float
) -> Learned | None:
    if (run := goal.compile(candidate.selector)) is None:
        return None
    sample, choices = run(source.scope, source.names)
    if not goal.is_met(sample, source.wanted):
        return None
    values = [run(case.scope, case.names)[0] for case in cases]
    verdicts = [(goal.is_met(value, case.wanted), case) for value, case in zip(values, cases, strict=True)]
    cost = candidate.cost + _MISS * sum(not is_met for is_met, _ in verdicts) / len(cases)
    if len(cases) > _SOURCES:  # many known values leave little to guess, so what reads well may decide
        cost += 0.012 * len(repr(candidate.selector))
    if goal.gathers:
        cost += 0.15 * min(len(choices), 12)
    elif len(choices) > 1:
        # Being first among several is luck that another page may not share.
        rivals = len({comparable(choice) for choice in choices}) - 1
        cost += 0.3 if candidate.by_label or not rivals else 1.2 + 0.5 * math.log2(rivals)
    if cost >= to_beat:
        return None
    unseen = [run(scope, {})[0] for scope in others]
    filled = [value for value in unseen if not is_empty(value)]
    if others:
        cost += 8 * (1 - len(filled) / len(others)) + _strangeness(sample, filled)
    met = sum(is_met and not is_empty(case.wanted) for is_met, case in verdicts)
    return Learned(candidate.selector, cost, values, met, len(filled) / len(others) if others else 1)


def _strangeness(sample: Any, values: list[Any]) -> float:
    """How unlike the example the values elsewhere are. One that never varies is probably no data."""
    if not values or isinstance(sample, list):
        return 0
    text = as_text(sample)
    unlike = [
        0.5 * (patterns.shape(other) != patterns.shape(text)) + (not 1 / 6 < (len(other) + 3) / (len(text) + 3) < 6)
        for other in map(as_text, values)
    ]
    return 2 * sum(unlike) / len(values) + 1.5 * all(value == sample for value in values)
