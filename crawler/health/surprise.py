"""The one statistical test: how likely it is that so many values have a trait, going by the site's history."""

from enum import Enum
from math import exp, lgamma

UNUSUAL = 0.01
"""What chance brings less often than this is held."""
ALARMING = 0.001
"""What it brings less often than this degrades the run, if it is also large."""
_MOST_EVIDENCE = 40
"""Days differ more than independent draws would, so no history counts as more than this many values."""
_MOST_TERMS = 200


class Rarity(Enum):
    """How often sound data has a trait, on a site that has not shown it yet."""

    NEVER = (1, 0.001)
    SELDOM = (2, 0.02)
    SOMETIMES = (3, 0.3)
    OFTEN = (3, 3.0)

    def __init__(self, fewest: int, prior: float) -> None:
        self.fewest = fewest
        """Fewer values than this are never unusual."""
        self.prior = prior
        """As if the history had that many values with the trait."""


def chance(hits: int, among: int, rarity: Rarity, usual_share: float, evidence: float) -> float:
    """The beta-binomial tail: the chance of at least `hits`, where `evidence` values had the trait at `usual_share`."""
    if hits < rarity.fewest or hits <= usual_share * among:
        return 1
    if among > _MOST_TERMS:  # the shares decide by then, but a rare trait's few hits must not round to none
        hits = max(rarity.fewest, round(hits * _MOST_TERMS / among))
        among = _MOST_TERMS
    weight = min(evidence, _MOST_EVIDENCE)
    alpha = rarity.prior + weight * usual_share
    beta = 1 + weight * (1 - usual_share)

    def exactly(count: int) -> float:
        ways = lgamma(among + 1) - lgamma(count + 1) - lgamma(among - count + 1)
        return exp(ways + _log_beta(count + alpha, among - count + beta) - _log_beta(alpha, beta))

    return sum(map(exactly, range(hits, among + 1)))


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)
