"""Finds a field whose old values are not on the new pages, by what the kept pages show."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from crawler.authoring.inference import json_data, labels, names, regexes
from crawler.authoring.inference.candidates import Match, find_value
from crawler.authoring.inference.headings import headings_of
from crawler.authoring.inference.layout import is_struck_out, layout_of
from crawler.authoring.inference.locations import Location, locations_in, normal, row_element
from crawler.authoring.inference.search import learn_field
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import NEAR, Reading, Sample, Target
from crawler.authoring.repair.nearness import is_figure, nearness
from crawler.config.template import as_text
from crawler.loaders.queries import Scope

_MOST = 0.8
_FEWEST_FIGURES = 4


def go_on_from(target: Target, old: Sequence[Sample], figures: Sequence[object]) -> bool:
    """Whether each row's figure carries on from its stored one, and not from another that the old row had."""
    moves = []
    for sample, figure in zip(old, figures, strict=True):
        if not (is_figure(figure) and is_figure(sample.wanted)):
            continue
        shown = (location for location in locations_in(sample.scope) if location.kind != "attribute")
        rivals = [value for one in shown for value in target.values_at(one, sample.scope.page, sample.names)]
        if nearness(figure, sample.wanted) >= max([NEAR, *(nearness(figure, rival) for rival in rivals)]):
            moves.append((sample.wanted, figure))
    before = [stored for stored, _ in moves]
    after = [figure for _, figure in moves]
    if len(moves) < _MOST * len(old) or min(len(set(before)), len(set(after))) < _FEWEST_FIGURES:
        return False
    return statistics.correlation(before, after) >= _MOST


def by_old_label(target: Target, old: Sequence[Sample], new: Sequence[Sample]) -> tuple[Spec, str] | None:
    """A selector for what now stands under the label that the old values stood under, and that label."""
    found = Counter(label for sample in old for label in labels_over(target, sample))
    label, count = next(iter(found.most_common(1)), ("", 0))
    if not label or count < _MOST * len(old) or target.gathers:
        return None
    shapes = {regexes.shape(as_text(sample.wanted)) for sample in old}
    samples: list[Sample] = []
    first: list[Match] = []
    for sample in new:
        under = [one for one in locations_in(sample.scope) if _label(one, sample.scope) == label]
        values = {value for one in under for value in target.read(one.value, sample.scope.page, sample.names)[:1]}
        if len(values) == 1 and (target.type != "text" or regexes.shape(as_text(*values)) in shapes):
            samples.append(Sample(sample.scope, values.pop(), sample.names))
            first = first or [Match(one) for one in under]
    learned = learn_field(target, samples, known=first) if len(samples) >= _MOST * len(new) else None
    return (learned.spec, label) if learned and learned.met == len(samples) else None


def labels_over(target: Target, sample: Sample) -> set[str]:
    """The labels, column headings and JSON keys under which a row or page shows its value."""
    places = [match.location for match in find_value(target, sample) if match.part is None]
    return {_label(location, sample.scope) for location in places[:5]} - {""}


def has_label(scope: Scope, label: str) -> bool:
    return any(_label(location, scope) == label for location in locations_in(scope))


def label_at(reading: Reading) -> str:
    if reading.scope.page.is_data and (path := reading.field.field.jmes):
        return _key_of(path)
    return _label(reading.location, reading.scope) if reading.location else ""


def _label(location: Location, scope: Scope) -> str:
    if location.kind == "json" and scope.page.is_data:
        return _key_of(location.name)
    if location.element is None or len(location.text) >= 200 or is_struck_out(location.element):
        return ""
    row = row_element(scope)
    cell = location.element.closest("td, th")
    if cell is not None and cell.parent == row and (heading := headings_of(scope.page).over(cell)):
        return normal(heading)
    label = labels.label_of(location, layout_of(scope.page), row)
    return normal(label.text).rstrip(": ") if label and label.is_sure else ""


def _key_of(path: str) -> str:
    return " ".join(names.words(json_data.last_key(path)))


def objects_like(old: dict[str, object], scope: Scope) -> Iterator[Spec]:
    """Selectors for the objects in a page's JSON that have most of an old object's keys."""
    for block in scope.page.derive(json_data.blocks_of):
        for path, value in islice(json_data.walk(block.data), json_data.MAX_LEAVES):
            is_alike = isinstance(value, dict) and len(value.keys() & old.keys()) > len(old) / 2
            if is_alike and not json_data.is_by_position(path, in_row=False):
                yield block.spec | {"jmes": path or "@"}
