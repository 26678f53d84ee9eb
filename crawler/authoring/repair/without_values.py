"""Mends a field whose old values are not on the new pages, by what the kept pages show."""

from collections import Counter
from collections.abc import Iterator, Sequence

from crawler.authoring.inference import json_data, labels, regexes
from crawler.authoring.inference.candidates import Match, find_value
from crawler.authoring.inference.layout import is_struck_out, layout_of
from crawler.authoring.inference.locations import Location, locations_in, normal, row_element
from crawler.authoring.inference.search import learn_field
from crawler.authoring.inference.specs import Spec, field_spec
from crawler.authoring.inference.target import Sample, Target
from crawler.config.template import as_text
from crawler.loaders.queries import Scope

_MOST = 0.8


def by_old_label(target: Target, old: Sequence[Sample], new: Sequence[Sample]) -> tuple[Spec, str] | None:
    """A selector for what now stands under the label that the old values stood under, and that label."""
    found = Counter(
        label
        for sample in old
        for label in {_label(match.location, sample.scope) for match in find_value(target, sample)[:5]}
        if label
    )
    label, count = next(iter(found.most_common(1)), ("", 0))
    if count < max(2, _MOST * len(old)) or target.gathers:
        return None
    shapes = {regexes.shape(as_text(sample.wanted)) for sample in old}
    samples, first = [], None
    for sample in new:
        under = [one for one in locations_in(sample.scope) if _label(one, sample.scope) == label]
        under = [one for one in under if one.element is not None and not is_struck_out(one.element)]
        values = {value: one for one in under for value in target.read(one.value, sample.scope.page, sample.names)[:1]}
        if len(values) == 1 and (target.type != "text" or regexes.shape(as_text(*values)) in shapes):
            samples.append(Sample(sample.scope, next(iter(values)), sample.names))
            first = first or [Match(one, 0) for one in under]
    learned = learn_field(target, samples, known=first) if samples and len(samples) >= _MOST * len(new) else None
    return (field_spec(learned.selector, target.rest), label) if learned and learned.met == len(samples) else None


def _label(location: Location, scope: Scope) -> str:
    label = labels.label_of(location, layout_of(scope.page), row_element(scope)) if len(location.text) < 200 else None
    return normal(label.text).rstrip(": ") if label and label.doubt < 2 else ""


def objects_like(old: dict[str, object], scope: Scope) -> Iterator[Spec]:
    """Selectors for the objects in a page's JSON that have most of an old object's keys."""
    for block in scope.page.derive(json_data.blocks_of):
        for _, (path, value) in zip(range(json_data.MAX_LEAVES), json_data.walk(block.data), strict=False):
            is_alike = isinstance(value, dict) and len(value.keys() & old.keys()) > len(old) / 2
            if is_alike and not json_data.is_by_position(path, in_row=False):
                yield block.spec | {"jmes": path or "@"}
