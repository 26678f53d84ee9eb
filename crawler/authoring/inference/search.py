"""Chooses the selector that gives a field's known values and is likeliest to give those not yet seen."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from crawler.authoring.inference.candidates import Candidate, Match, candidates, find_value
from crawler.authoring.inference.evidence import evidence_elsewhere, own_evidence, uses_own_words
from crawler.authoring.inference.ranker import SURE_MARGIN, Features, rank
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import NEAR, Sample, Target, comparable
from crawler.items import is_empty
from crawler.loaders.queries import Scope

_SOURCES = 3
"""The samples from which candidates are drawn. All samples judge them."""


@dataclass(frozen=True)
class Learned:
    candidate: Candidate
    features: Features
    values: list[Any]
    """What it gives for each sample."""
    met: int
    """How many of the samples that have a value it gives back."""
    likeness: float
    """How like the wanted values its own are, on average."""
    elsewhere: list[Any]
    """What it gives on each of the other rows or pages."""
    runners_up: list["Learned"] = field(default_factory=list)

    @property
    def selector(self) -> Spec:
        return self.candidate.selector

    @property
    def cost(self) -> float:
        return self.features.cost

    @property
    def filled(self) -> float:
        """The share of the other rows or pages on which it finds something."""
        return sum(not is_empty(one) for one in self.elsewhere) / len(self.elsewhere) if self.elsewhere else 1

    def disagreement(self, other: "Learned") -> tuple[Any, Any] | None:
        """Its value and the other's, in the first row or page where the other gives something else."""
        pairs = zip(self.values + self.elsewhere, other.values + other.elsewhere, strict=True)
        differing = (pair for pair in pairs if not is_empty(pair[1]) and comparable(pair[0]) != comparable(pair[1]))
        return next(differing, None)

    @property
    def margin(self) -> float:
        """By how much it beats the best candidate that gives other values."""
        return next((one.cost for one in self.runners_up if self.disagreement(one)), math.inf) - self.cost

    @property
    def is_sure(self) -> bool:
        return self.margin >= SURE_MARGIN


@dataclass(frozen=True)
class _Drawn:
    """A candidate, with the sample that it was drawn from."""

    candidate: Candidate
    source: Sample
    features: Features


def learn_field(
    target: Target,
    samples: Sequence[Sample],
    others: Sequence[Scope] = (),
    known: Iterable[Match] | None = None,
    reach: float = SURE_MARGIN,
) -> Learned | None:
    """`others` are rows or pages of the same kind whose values are not known. `known` is where the first value is.

    The runners-up are those that cost less than `reach` more.
    """
    if known is None:
        located = ((one, found) for one in samples if not is_empty(one.wanted) and (found := find_value(target, one)))
        sources = list(islice(located, _SOURCES))
    else:
        sources = [(samples[0], list(known))]
    drawn: dict[str, _Drawn] = {}
    for sample, found in sources:
        for candidate in (candidate for match in found for candidate in candidates(target, sample.scope, match)):
            written = repr(candidate.selector)
            features = candidate.features + Features(length=len(written) / 100)
            if written not in drawn or features.cost < drawn[written].features.cost:
                drawn[written] = _Drawn(candidate, sample, features)
    ranked = rank(drawn.values(), lambda one: _test(target, one, samples, others), reach)
    return replace(ranked[0], runners_up=ranked[1:]) if ranked else None


def _test(target: Target, drawn: _Drawn, samples: Sequence[Sample], others: Sequence[Scope]) -> Learned | None:
    candidate = drawn.candidate
    source = drawn.source
    if (run := target.compile(candidate.selector)) is None:
        return None
    own = run(source.scope, source.names)
    if target.likeness(own.value, source.wanted) < NEAR:
        return None
    values = [own.value if one is source else run(one.scope, one.names).value for one in samples]
    pairs = [(value, one.wanted) for value, one in zip(values, samples, strict=True)]
    met = sum(target.is_met(value, wanted) for value, wanted in pairs if not is_empty(wanted))
    likeness = sum(target.likeness(value, wanted) for value, wanted in pairs) / len(pairs)
    readings = [run(scope, {}) for scope in others]
    elsewhere = [reading.value for reading in readings]
    is_borne_out = met > 1 or not all(map(is_empty, elsewhere))
    features = (
        drawn.features
        + Features(
            percent_off=100 * (1 - likeness),
            own_words=not is_borne_out and uses_own_words(candidate, target, own),
        )
        + own_evidence(target, candidate, own, source)
        + evidence_elsewhere(target, candidate, own, readings)
    )
    return Learned(candidate, features, values, met, likeness, elsewhere)
