"""Drafts a page type from values that the user saw on a page."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from crawler.authoring.inference.candidates import Match, find_value
from crawler.authoring.inference.dom import Element, fellow_entries
from crawler.authoring.inference.headings import is_heading_row
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.lines import dates_left_out
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.rows import Rows, select_rows, spread
from crawler.authoring.inference.search import Learned, learn_field
from crawler.authoring.inference.similarity import similarity_of
from crawler.authoring.inference.specs import field_spec
from crawler.authoring.inference.target import Sample, Target, comparable
from crawler.authoring.learn.doubts import Cause, Doubt, page_field_doubts, quoted, row_field_doubts
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.examples import Example, texts_of
from crawler.authoring.learn.lists import dated, lists_with
from crawler.documents.page import Page
from crawler.items import is_empty
from crawler.loaders.queries import Scope

_OTHER_ROWS = 40
_ROWS_CHECKED = 500
_MAX_LISTS = 4
_LONGEST_LIST = 30


@dataclass(frozen=True)
class _Field:
    target: Target
    learned: Learned
    unasked: Sequence[object] = ()
    """Values of a list that were no examples."""


def draft_from_examples(pages: Sequence[Page], examples: list[Example]) -> Draft:
    """`examples` are on the first page, and the others are of its kind."""
    if not examples:
        return Draft()
    for rows, own in lists_with(examples, pages[0])[:_MAX_LISTS]:
        others = spread([scope for scope in rows.records if scope is not own], _OTHER_ROWS)
        further = [row for page in pages[1:] for row in select_rows(rows.selector, page)]
        others += spread([row for row in further if not is_heading_row(row_element(row))], _OTHER_ROWS // 2)
        fields = [one for example in examples if (one := _learn(example, own, others, rows.records))]
        if len(fields) == len(examples) and _are_of_one_item(fields, examples, own, rows.records):
            return _list_draft(rows, own, fields, examples)
    return draft_one_item(pages, examples)


def _are_of_one_item(fields: list[_Field], examples: list[Example], own: Scope, rows: list[Scope]) -> bool:
    """Most must be in most rows. One from another row may be rare, as a sale price is."""
    usual, borrowed = list[_Field](), list[_Field]()
    for field, example in zip(fields, examples, strict=True):
        (borrowed if example.other_row(own, rows) else usual).append(field)
    if sum(one.learned.filled >= 0.5 for one in usual) <= len(usual) / 2 - 0.25:
        return False
    return len(usual) > 1 or all(_share_a_row(one, other, rows) for one in borrowed for other in usual)


def _share_a_row(one: _Field, other: _Field, rows: list[Scope]) -> bool:
    """Each in a place of its own. If none has both, the rows are only the lines of one item."""
    runs = [run for field in (one, other) if (run := field.target.compile(field.learned.selector))]
    readings = ([run(row, {}) for run in runs] for row in spread(rows, _ROWS_CHECKED))
    return any(not (is_empty(a.value) or is_empty(b.value)) and a.matches != b.matches for a, b in readings)


def draft_one_item(pages: Sequence[Page], examples: list[Example]) -> Draft:
    others = [Scope(page) for page in pages[1:]]
    fields = [one for example in examples if (one := _learn(example, Scope(pages[0]), others, ()))]
    draft = _draft(fields)
    for one in fields:
        draft.doubts += () if one.unasked else islice(page_field_doubts(one.target, one.learned, pages[0]), 1)
    return draft


def _draft(fields: list[_Field]) -> Draft:
    draft = Draft(fields={one.target.name: field_spec(one.learned.selector, one.target.rest) for one in fields})
    for one in fields:
        if one.unasked:
            message = f"it also gives {quoted(one.unasked)}; repeat the name for each value that is meant"
            draft.doubts.append(Doubt(one.target.name, Cause.MORE_THAN_EXAMPLES, message))
    return draft


def _list_draft(rows: Rows, own: Scope, fields: list[_Field], examples: list[Example]) -> Draft:
    draft = replace(_draft(fields), rows=rows, example_row=own)
    draft.doubts += [doubt for one in fields for doubt in row_field_doubts(one.target, one.learned, own)]
    date = dated([one for one in examples if one.matches_in(own)])
    if strangers := _giving_items(draft, fields, set(rows.scopes).difference(rows.records)):
        # They are no items, and lack what every row has.
        always = [one for one in fields if one.learned.filled == 1 or (date and one.target.name == date.name)]
        draft.where = _where(draft, sorted(always, key=lambda one: not one.target.dates), strangers)
        if not draft.where and (unlike := _unlike_the_example(own, strangers)):
            draft.doubts.append(
                Doubt("rows", Cause.OTHER_ROWS, f"it also matches {quoted(unlike)}, which may be no items")
            )
    for one in fields:
        _check_type(draft, one.target, spread(rows.records, _ROWS_CHECKED))
    draft.doubts += islice(_row_doubts(rows, own, date), 1)
    return draft


def _giving_items(draft: Draft, fields: list[_Field], scopes: set[Scope]) -> list[Scope]:
    runs = [run for one in fields if (run := one.target.compile(one.learned.selector))]
    has_columns = any("column" in spec for spec in draft.fields.values())
    rows = [row for row in scopes if not (has_columns and is_heading_row(row_element(row)))]
    return [row for row in rows if any((got := run(row, {})).value is not None or got.choices() for run in runs)]


def _unlike_the_example(own: Scope, rows: list[Scope]) -> list[str]:
    layout, example = layout_of(own.page), row_element(own)
    return sorted(
        layout.text(other)
        for other in filter(None, map(row_element, rows))
        if example
        and (is_heading_row(other) or layout.is_boilerplate(other) or not similarity_of(own.page).alike(example, other))
    )


def _where(draft: Draft, fields: list[_Field], strangers: list[Scope]) -> str:
    for target in (one.target for one in fields):
        spec = draft.fields[target.name]
        if target.dates and target.dates.whole and not spec.keys() & {"regex", "attr"}:
            spec = field_spec({"regex": target.dates.whole}, spec)
        run, own = target.compile(spec), draft.example_row
        assert run is not None and own is not None
        if run(own, {}).value is not None and sum(run(row, {}).value is None for row in strangers) > len(strangers) / 2:
            draft.fields[target.name] = spec
            is_plain = target.name.isidentifier() and target.name.isascii()
            return target.name if is_plain else json.dumps(target.name, ensure_ascii=False)
    return ""


def _check_type(draft: Draft, target: Target, rows: list[Scope]) -> None:
    """A value that does not convert would be stored as null. Dates stay text then, since a list may turn on them."""
    untyped = {key: value for key, value in draft.fields[target.name].items() if key not in ("type", "date_format")}
    run = Target(target.name, {}, target.setting).compile(untyped)
    if run is None or target.type in ("text", "url") or target.gathers:
        return
    texts = [text for row in rows if (text := run(row, {}).value) is not None]
    if odd := [text for text in texts if not target.read(text, rows[0].page, {})]:
        is_date = target.type in ("date", "datetime")
        if is_date:
            draft.fields[target.name] = untyped
        effect = "so the field is left as text" if is_date else "and would be stored as null"
        draft.doubts.append(
            Doubt(target.name, Cause.UNREADABLE, f"{quoted(odd)} cannot be read as {target.type}, {effect}")
        )


def _row_doubts(rows: Rows, own: Scope, date: Example | None) -> Iterator[Doubt]:
    page, row = own.page, row_element(own)
    if rows.missed:
        yield Doubt("rows", Cause.ROWS_LEFT_OUT, f"no selector was found for {rows.missed} more rows of this list")
    if row is None:
        return
    left = dates_left_out(rows, date.target.dates, page) if date and date.target.dates else []
    if len(left) > len(rows.records) / 20:
        yield Doubt("rows", Cause.ROWS_LEFT_OUT, f"the page has more such dates that are in no item: {quoted(left)}")
    if layout_of(page).is_boilerplate(row):
        yield Doubt("rows", Cause.BOILERPLATE, "the list is in the header, a menu, a sidebar or the footer")
    similarity, taken = similarity_of(page), set(rows.elements)
    if not date and row.tag != "tr" and len(row.select("*")) > 1:
        holders = {part for element in taken for part in (*element.ancestors, *element.iter_elements(row.tag))}
        alike = [
            other
            for other in page.tree.iter_elements(row.tag)
            if other not in taken and other not in holders and layout_of(page).is_content(other)
            if similarity.built_alike(row, other)
        ]
        if len(alike) > len(rows.records) / 20:
            texts = [layout_of(page).text(other) for other in alike]
            yield Doubt("rows", Cause.ROWS_LEFT_OUT, f"these look like rows too, but are left out: {quoted(texts)}")


def _learn(example: Example, own: Scope, others: list[Scope], rows: Sequence[Scope]) -> _Field | None:
    target = example.target
    if row := example.other_row(own, rows):
        own, others = row, [own, *(other for other in others if other is not row)]
    in_own = [index for index in range(len(example.values)) if find_value(target, example.sample(own, index))]
    known = (example.matches_in(own) or example.matches) if example.element or 0 not in in_own else None
    if len(in_own) > 1 or (example.is_plural and in_own and target.type in ("text", "url")):
        wanted = Sample(own, [example.values[index] for index in in_own], written=example.texts[in_own[0]])
        field = _learn_list(target, wanted, others, known)
        if field and (len(in_own) > 1 or _is_a_list(field)):
            return field
    if len(example.values) == 1 and (field := _list_pointed_at(example, own, others)):
        return field
    samples = [example.sample(own)]
    for index in sorted(set(range(1, len(example.values))) - set(in_own)):  # examples from other rows
        samples += [other for row in rows if find_value(target, other := example.sample(row, index))][:1]
    learned = learn_field(target, samples, others, known)
    return _Field(target, learned) if learned else None


def _learn_list(target: Target, sample: Sample, others: list[Scope], known: list[Match] | None) -> _Field | None:
    """One that gives just the examples, in any order. One that gives more is taken only where that is much surer."""
    many = replace(target, rest=target.rest | {"many": True}, whole_lists=False, extra_values_cost=5)
    if (learned := learn_field(many, [sample], others, known)) is None:
        return None
    wanted = comparable(sample.wanted)
    return _Field(many, learned, [value for value in learned.values[0] if comparable(value) not in wanted])


def _list_pointed_at(example: Example, own: Scope, others: list[Scope]) -> _Field | None:
    """A click on one category means them all, where items differ in how many they have."""
    if example.element is None or example.target.type != "text" or not (entries := fellow_entries(example.element)):
        return None
    texts = texts_of(example.name, entries, own.page)
    field = _learn_list(example.target, Sample(own, texts, written=texts[0]), others, None)
    if field is None or field.unasked or (run := field.target.compile(field.learned.selector)) is None:
        return None
    groups = [found for scope in (own, *others) if (found := run(scope, {}).matches)]
    are_entries = all(isinstance(found[0], Element) and fellow_entries(found[0]) == found for found in groups)
    return field if are_entries and entries in groups and len(set(map(len, groups))) > 1 else None


def _is_a_list(field: _Field) -> bool:
    """Whether a plural name with one example stands for several values, as `tags` does and `details` does not."""
    element = field.learned.candidate.location.element
    is_entry = field.learned.selector.get("jmes", "").count("[*]") or (element and element.tag in ("a", "li"))
    longest = max(len(set(comparable(values or []))) for values in (*field.learned.values, *field.learned.elsewhere))
    return longest <= _LONGEST_LIST and bool(is_entry or (longest > 1 and not field.unasked))
