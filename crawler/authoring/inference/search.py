"""Chooses the selector that gives a field's known values and is likeliest to give those not yet seen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from crawler.authoring.inference.candidates import Candidate, Match, candidates, find_value
from crawler.authoring.inference.evidence import evidence_elsewhere, own_evidence, uses_own_words
from crawler.authoring.inference.ranker import SURE_MARGIN, Features, rank
from crawler.authoring.inference.specs import Spec, field_spec
from crawler.authoring.inference.target import NEAR, Reading, Sample, Target, comparable
from crawler.items import Values, is_empty
from crawler.loaders.queries import Scope

_SOURCES = 3
"""The samples from which candidates are drawn. All samples judge them."""


@dataclass(frozen=True)
class Learned:
    target: Target
    candidate: Candidate
    features: Features
    read: Callable[[Scope, Values], Reading]
    own: Reading
    """Of the sample that it was drawn from."""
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
    def spec(self) -> Spec:
        return field_spec(self.selector, self.target.rest)

    def disagreement(self, other: "Learned") -> tuple[Any, Any] | None:
        """Its value and the other's, in the first row or page where the other gives something else."""
        pairs = zip(self.values + self.elsewhere, other.values + other.elsewhere, strict=True)
        differing = (pair for pair in pairs if not is_empty(pair[1]) and comparable(pair[0]) != comparable(pair[1]))
        return next(differing, None)

    @property
    def is_sure(self) -> bool:
        """Whether every candidate that gives other values is far behind."""
        close = (one for one in self.runners_up if one.features.cost < self.features.cost + SURE_MARGIN)
        return not any(map(self.disagreement, close))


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
    drawn = [
        (candidate.plus(Features(length=len(repr(candidate.selector)) / 100)), sample)
        for sample, found in sources
        for match in found
        for candidate in candidates(target, sample.scope, match)
    ]
    cheapest: dict[str, tuple[Candidate, Sample]] = {}
    for candidate, sample in sorted(drawn, key=lambda one: one[0].features.cost):
        cheapest.setdefault(repr(candidate.selector), (candidate, sample))

    def test(candidate: Candidate) -> Learned | None:
        return _test(target, *cheapest[repr(candidate.selector)], samples, others)

    ranked = rank((candidate for candidate, _ in cheapest.values()), test, reach)
    return replace(ranked[0], runners_up=ranked[1:]) if ranked else None


def _test(
    target: Target, candidate: Candidate, source: Sample, samples: Sequence[Sample], others: Sequence[Scope]
) -> Learned | None:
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
        candidate.features
        + Features(
            percent_off=100 * (1 - likeness),
            own_words=not is_borne_out and uses_own_words(candidate, target, own),
        )
        + own_evidence(target, candidate, own, source)
        + evidence_elsewhere(target, candidate, own, readings)
    )
    return Learned(target, candidate, features, run, own, values, met, likeness, elsewhere)
