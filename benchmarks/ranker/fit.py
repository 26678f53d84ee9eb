"""Fits weights to choices, as a conditional logit: the right candidates together should be as likely as can be."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import dok_array

from benchmarks.ranker.choices import Choice
from crawler.authoring.inference import weights

_GRAVE = (
    "alike_left_out", "aside", "borrowed", "constant_in_rows", "constant_on_pages", "counts_in_prose",
    "crowded_pages", "cut_elsewhere", "cut_from_mention", "cut_in_sentence", "displaced", "empty_pages", "empty_rows",
    "few_rows", "from_root", "headline_in_rows", "holds_headline", "in_title_tag", "item_name_outside",
    "lines_as_rows", "list_as_one", "lookalikes_doubled", "lookalikes_left", "main_few_rows", "main_groups",
    "main_properties", "main_sections", "mention", "misplaced", "more_than_examples", "mostly_outside",
    "nearest_date", "nested_rows", "no_list", "no_list_though_repeats", "one_item", "one_item_among_twins",
    "outnumbered", "outside_unrelated", "own_words", "properties", "repeats_in_row", "repeats_unevenly",
    "rows_are_values", "rows_aside", "rows_from_margins", "rows_in_prose", "strangers", "struck_out",
    "first_for_all_rows", "bare_list",
)  # fmt: skip
PRIOR = {name: 4.0 if name in _GRAVE else 1.0 for name in weights.WEIGHTS}
"""What a weight is drawn to, and so what it stays where no case tells."""
_SPREAD = 0.5
"""Of a weight's logarithm around its prior. Logarithms keep each flaw a flaw."""
_CHOICES_OF_SITE = 8
"""A site with more choices counts for no more."""


def fit(choices: list[Choice]) -> dict[str, float]:
    columns = {name: place for place, name in enumerate(PRIOR)}
    candidates = [features for choice in choices for features in choice.features]
    table = dok_array((len(candidates), len(columns)))
    for row, features in enumerate(candidates):
        for name in dict(features.amounts):
            table[row, columns[name]] = features[name]
    amounts = table.tocsr()
    is_right = np.array([right for choice in choices for right in choice.is_right])
    sizes = np.array([len(choice.features) for choice in choices])
    starts = np.cumsum(sizes) - sizes
    per_site = Counter(choice.site for choice in choices)
    counts = np.array([min(1, _CHOICES_OF_SITE / per_site[choice.site]) for choice in choices])
    prior = np.log(list(PRIOR.values()))

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        scores = -(amounts @ np.exp(logs))
        of_all = np.logaddexp.reduceat(scores, starts)
        right_scores = np.where(is_right, scores, -np.inf)
        of_right = np.logaddexp.reduceat(right_scores, starts)
        pull = np.exp(right_scores - of_right.repeat(sizes)) - np.exp(scores - of_all.repeat(sizes))
        slope = (amounts.T @ (pull * counts.repeat(sizes))) * np.exp(logs)
        away = (logs - prior) / _SPREAD
        return float(counts @ (of_all - of_right) + away @ away / 2), slope + away / _SPREAD

    best = minimize(loss, prior, jac=True, method="L-BFGS-B")
    return {name: round(float(weight), 2) for name, weight in zip(PRIOR, np.exp(best.x), strict=True)}


def write(fitted: dict[str, float]) -> None:
    path = Path(weights.__file__)
    text = re.sub(r'"(\w+)": [\d.]+', lambda line: f'"{line[1]}": {fitted[line[1]]:.2f}', path.read_text())
    path.write_text(text)
