"""Chooses the selector that gives a field's known values and is likeliest to give those not yet seen."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from crawler.authoring.inference import regexes
from crawler.authoring.inference.candidates import Candidate, Match, candidates, find_value
from crawler.authoring.inference.context import is_misplaced, uses_own_words
from crawler.authoring.inference.dom import is_in_prose
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import is_whole_page
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import NEAR, Reading, Sample, Target, comparable
from crawler.config.template import as_text
from crawler.items import is_empty
from crawler.loaders.queries import Scope

_MAX_TRIES = 200
_SOURCES = 3
"""The samples from which candidates are drawn. All samples judge them."""
_MISS = 30
"""What it costs to miss every known value."""
_CLOSE = 0.8
"""A candidate that costs no more than this above the best one might as well have won."""
_POSITION = re.compile(r"nth-of-type|(?:>[^>]+){3}|(?<!\(\)\])(?<!-sibling::)\[(?:[2-9]|\d\d+)\]")


@dataclass(frozen=True)
class Learned:
    candidate: Candidate
    cost: float
    values: list[Any]
    """What it gives for each sample."""
    met: int
    """How many of the samples that have a value it gives back."""
    elsewhere: list[Any]
    """What it gives on each of the other rows or pages."""
    likeness: float = 1
    """How like the wanted values its own are, on average."""
    rivals: int = 0
    """How many other values it matches after the one that it gives."""
    misplaced: int = 0
    """The other pages on which it finds something in another place than the example's."""
    crowded: float = 0
    """The share of the other pages on which it matches several values, where the example's page has just one."""
    uses_own_words: bool = False
    runners_up: list["Learned"] = field(default_factory=list)

    @property
    def selector(self) -> Spec:
        return self.candidate.selector

    @property
    def margin(self) -> float:
        """By how much it beats the best candidate that gives other values."""
        given = comparable([self.values, self.elsewhere])
        costs = [one.cost for one in self.runners_up if comparable([one.values, one.elsewhere]) != given]
        return min(costs, default=math.inf) - self.cost

    @property
    def is_sure(self) -> bool:
        return self.margin >= _CLOSE

    @property
    def filled(self) -> float:
        """The share of the other rows or pages on which it finds something."""
        return sum(not is_empty(one) for one in self.elsewhere) / len(self.elsewhere) if self.elsewhere else 1

    @property
    def is_by_position(self) -> bool:
        return any(_POSITION.search(self.selector.get(key, "")) for key in ("css", "xpath"))

    @property
    def is_constant(self) -> bool:
        """Whether it gives the example again on several other pages, and nothing else."""
        found = [one for one in self.elsewhere if not is_empty(one)]
        return len(found) > 1 and all(one == self.values[0] for one in found)

    @property
    def counts_in_prose(self) -> bool:
        element = self.candidate.location.element
        return self.is_by_position and not self.candidate.by_label and element is not None and is_in_prose(element)


def learn_field(
    target: Target, samples: Sequence[Sample], others: Sequence[Scope] = (), known: Iterable[Match] | None = None
) -> Learned | None:
    """`others` are rows or pages of the same kind whose values are not known. `known` is where the first value is."""
    if known is None:
        located = ((one, found) for one in samples if not is_empty(one.wanted) and (found := find_value(target, one)))
        sources = list(islice(located, _SOURCES))
    else:
        sources = [(samples[0], list(known))]
    cheapest: dict[str, tuple[Candidate, Sample]] = {}
    for sample, found in sources:
        for candidate in (candidate for match in found for candidate in candidates(target, sample.scope, match)):
            key = repr(candidate.selector)
            if key not in cheapest or candidate.cost < cheapest[key][0].cost:
                cheapest[key] = candidate, sample
    ranked = sorted(cheapest.values(), key=lambda entry: (entry[0].cost, len(repr(entry[0].selector))))
    fitting: list[Learned] = []
    to_beat = math.inf
    for tries, (candidate, source) in enumerate(ranked):
        # Trying a candidate only ever adds to its cost.
        if candidate.cost >= to_beat or (fitting and tries > _MAX_TRIES):
            break
        if tried := _try(target, candidate, source, samples, others, to_beat):
            fitting.append(tried)
            to_beat = min(to_beat, tried.cost + _CLOSE)
    fitting.sort(key=lambda one: one.cost)
    if not fitting:
        return None
    best = _steadier(fitting, samples[0].scope) or fitting[0]
    return replace(best, runners_up=[one for one in fitting if one is not best and one.cost < to_beat])


def _steadier(fitting: list[Learned], scope: Scope) -> Learned | None:
    """Where all pages have the example in their content, a loose selector varies only by hitting other things."""
    best = fitting[0]
    is_loose = not best.candidate.by_label and (best.rivals or best.is_by_position or best.crowded)
    if not is_loose or not is_whole_page(scope):
        return None
    constant = [(one, one.candidate.location.element) for one in fitting if one.is_constant and one.filled == 1]
    return next((one for one, element in constant if element and layout_of(scope.page).is_content(element)), None)


def _try(
    target: Target,
    candidate: Candidate,
    source: Sample,
    samples: Sequence[Sample],
    others: Sequence[Scope],
    to_beat: float,
) -> Learned | None:
    if (run := target.compile(candidate.selector)) is None:
        return None
    own = run(source.scope, source.names)
    if target.likeness(own.value, source.wanted) < NEAR:
        return None
    values = [own.value if one is source else run(one.scope, one.names).value for one in samples]
    verdicts = [(target.is_met(value, one.wanted), one) for value, one in zip(values, samples, strict=True)]
    likeness = sum(target.likeness(value, one.wanted) for value, one in zip(values, samples, strict=True)) / len(
        samples
    )
    cost = candidate.cost + _MISS * (1 - likeness)
    if len(samples) > _SOURCES:  # many known values leave little to guess, so what reads well may decide
        cost += 0.012 * len(repr(candidate.selector))
    choices, rivals = own.choices(), 0
    if target.gathers:
        cost += 0.15 * min(len(choices), 12)
        if not target.whole_lists and set(comparable(own.value)) != set(comparable(source.wanted)):
            cost += target.extra_values_cost
    elif len(choices) > 1:
        # Being first among several is luck that another page may not share.
        rivals = len({comparable(choice) for choice in choices}) - 1
        cost += 0.3 if candidate.by_label or not rivals else 1.2 + 0.5 * math.log2(rivals)
    if cost >= to_beat:
        return None
    readings = [run(scope, {}) for scope in others]
    met = sum(is_met and not is_empty(one.wanted) for is_met, one in verdicts)
    learned = Learned(candidate, cost, values, met, [reading.value for reading in readings], likeness, rivals)
    if met < 2 and not (others and learned.filled) and uses_own_words(candidate.selector, target, source.scope):
        learned = replace(learned, cost=cost + 6, uses_own_words=True)
    return _judged_elsewhere(learned, target, own, readings) if others else learned


def _judged_elsewhere(learned: Learned, target: Target, own: Reading, readings: list[Reading]) -> Learned:
    filled = [reading for reading in readings if not is_empty(reading.value)]
    is_page = is_whole_page(own.scope)
    misplaced = sum(is_misplaced(reading, own) for reading in filled) if is_page else 0
    # A page may lack a value. Finding another thing in its stead is worse.
    cost = (5 if is_page else 8) * (1 - learned.filled) + 9 * misplaced / len(readings) + 3 * (not filled)
    if filled and all(reading.value == own.value for reading in filled):
        cost += 3.5 if is_page and len(filled) > 1 else 1.5
    # Other pages cannot bear out the third link of a sentence: they all have one.
    cost += 6 * (is_page and learned.counts_in_prose)
    if is_page and not (target.gathers or learned.rivals or learned.candidate.by_label):
        several = sum(len(set(map(comparable, reading.choices()))) > 1 for reading in filled)
        learned = replace(learned, crowded=several / len(readings))
    if filled and not isinstance(own.value, list):
        cost += 2 * sum(_strangeness(own.value, reading.value, target) for reading in filled) / len(filled)
    return replace(learned, cost=learned.cost + cost, misplaced=misplaced)


def _strangeness(example: Any, value: Any, target: Target) -> float:
    text, other = as_text(example), as_text(value)
    if target.dates and target.dates.whole and target.type == "text":
        return 0 if re.fullmatch(target.dates.whole, other) else 2 if target.dates.is_in(other) else 4
    return 0.5 * (regexes.shape(other) != regexes.shape(text)) + (not 1 / 6 < (len(other) + 3) / (len(text) + 3) < 6)
