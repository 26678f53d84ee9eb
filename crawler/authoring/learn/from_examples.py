"""Drafts a page type from values that the user saw on a page."""

import json
from collections.abc import Sequence
from dataclasses import replace

from crawler.authoring.inference.candidates import Match, find_value
from crawler.authoring.inference.dom import Element, fellow_entries
from crawler.authoring.inference.field_types import borne_out
from crawler.authoring.inference.headings import is_heading_row
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.ranker import SURE_MARGIN
from crawler.authoring.inference.rows import ROWS_CHECKED, Rows, select_rows, spread, varied
from crawler.authoring.inference.search import Learned, learn_field
from crawler.authoring.inference.specs import field_spec
from crawler.authoring.inference.target import Sample, Target, comparable
from crawler.authoring.learn.doubts import Cause, Doubt, gravest, list_flaws, page_field_flaws, quoted, row_field_flaws
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.examples import Example, texts_of
from crawler.authoring.learn.lists import Listing, rank_listings
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

_OTHER_ROWS = 60
_LONGEST_LIST = 30


def draft_from_examples(pages: Sequence[Page], examples: list[Example]) -> Draft:
    """`examples` are on the first page, and the others are of its kind."""
    if not examples:
        return Draft()
    best, *rivals = rank_listings(examples, pages[0])
    draft = draft_listing(best, pages, examples)
    draft.doubts += gravest("rows", list_flaws(best, rivals))
    return draft


def draft_listing(listing: Listing, pages: Sequence[Page], examples: list[Example]) -> Draft:
    fields = learn_fields(listing, pages, examples)
    specs = {one.target.name: one.spec for one in fields}
    rows = listing.rows
    if rows is None:
        doubts = [doubt for one in fields for doubt in gravest(one.target.name, page_field_flaws(one))]
        return Draft(fields=specs, doubts=doubts)
    draft = Draft(rows, specs, listing.own)
    checked = varied(rows.records, ROWS_CHECKED)
    for one in fields:
        flaws = row_field_flaws(one, checked, is_rare=one.own.scope is not listing.own)
        draft.doubts += _check_type(draft, one.target, checked) or gravest(one.target.name, flaws)
    _drop_strangers(draft, rows, fields)
    return draft


def draft_one_item(pages: Sequence[Page], examples: list[Example]) -> Draft:
    return draft_listing(Listing.of_one_item(pages[0]), pages, examples)


def learn_fields(
    listing: Listing, pages: Sequence[Page], examples: list[Example], reach: float = SURE_MARGIN
) -> list[Learned]:
    """Leaves out an example for which there is no selector."""
    rows = listing.rows
    if rows is None:
        others = [Scope(page) for page in pages[1:]]
    else:
        further = [row for page in pages[1:] for row in select_rows(rows.selector, page)]
        others = varied([scope for scope in rows.records if scope is not listing.own], _OTHER_ROWS)
        others += spread([row for row in further if not is_heading_row(row_element(row))], _OTHER_ROWS // 3)
    found = (_learn(example, listing.own, others, rows.records if rows else (), reach) for example in examples)
    return list(filter(None, found))


def _drop_strangers(draft: Draft, rows: Rows, fields: list[Learned]) -> None:
    """What `rows` matches beside its records must give no item. A `where` on a field that all records have drops it."""
    columns = [spec["column"] for spec in draft.fields.values() if "column" in spec]
    records = set(rows.records)
    others = spread([row for row in rows.scopes if row not in records and not row.is_heading(columns)], ROWS_CHECKED)
    strangers = [row for row in others if any(one.read(row, {}).choices() for one in fields)]
    if not strangers:
        return
    for one in sorted(fields, key=lambda one: not one.target.dates):
        target = one.target
        spec = draft.fields[target.name]
        if target.dates and target.dates.whole and "regex" not in spec and "attr" not in spec:
            spec = field_spec({"regex": target.dates.whole}, spec)
        run = Target(target.name, {}, target.setting).compile(spec)
        assert run is not None
        keeps_records = all(run(row, {}).value is not None for row in varied(rows.records, ROWS_CHECKED))
        if keeps_records and all(run(row, {}).value is None for row in strangers):
            draft.fields[target.name] = spec
            is_plain = target.name.isidentifier() and target.name.isascii()
            draft.where = target.name if is_plain else json.dumps(target.name, ensure_ascii=False)
            return
    texts = [" ".join(element.text.split()) for element in filter(None, map(row_element, strangers))]
    draft.doubts.append(Doubt("rows", Cause.OTHER_ROWS, f"it also matches {quoted(texts)}, which may be no items"))


def _check_type(draft: Draft, target: Target, rows: list[Scope]) -> list[Doubt]:
    draft.fields[target.name], lost = borne_out(draft.fields[target.name], rows, target.setting)
    effect = "and would be stored as null" if target.type == "price" else "so the field is left as text"
    message = f"{quoted(lost)} cannot be read as {target.type}, {effect}"
    return [Doubt(target.name, Cause.UNREADABLE, message)] if lost else []


def _learn(example: Example, own: Scope, others: list[Scope], rows: Sequence[Scope], reach: float) -> Learned | None:
    target = example.target
    if row := example.other_row(own, rows):
        others = [own, *(other for other in others if other is not row)]
        own = row
    in_own = [index for index in range(len(example.values)) if find_value(target, example.sample(own, index))]
    known = example.matches_in(own) or example.matches_near(own)
    if len(in_own) > 1 or (example.is_plural and in_own and target.type in ("text", "url")):
        wanted = Sample(own, [example.values[index] for index in in_own], written=example.texts[in_own[0]])
        field = _learn_list(target, wanted, others, known if example.element else None, reach)
        if field and (len(in_own) > 1 or _is_a_list(field)):
            return field
    if len(example.values) == 1 and (field := _list_pointed_at(example, own, others)):
        return field
    samples = [example.sample(own)]
    for index in sorted(set(range(1, len(example.values))) - set(in_own)):  # examples from other rows
        samples += [other for row in rows if find_value(target, other := example.sample(row, index))][:1]
    return learn_field(target, samples, others, known, reach)


def _learn_list(
    target: Target, sample: Sample, others: list[Scope], known: list[Match] | None = None, reach: float = SURE_MARGIN
) -> Learned | None:
    """It gives the examples in any order, and perhaps more."""
    many = replace(target, rest=target.rest | {"many": True}, whole_lists=False)
    return learn_field(many, [sample], others, known, reach)


def _list_pointed_at(example: Example, own: Scope, others: list[Scope]) -> Learned | None:
    """A click on one category means them all, where items differ in how many they have."""
    if example.element is None or example.target.type != "text" or not (entries := fellow_entries(example.element)):
        return None
    texts = texts_of(example.name, entries, own.page)
    field = _learn_list(example.target, Sample(own, texts, written=texts[0]), others)
    if field is None:
        return None
    groups = [found for scope in (own, *others) if (found := field.read(scope, {}).matches)]
    are_entries = all(isinstance(found[0], Element) and fellow_entries(found[0]) == found for found in groups)
    return field if are_entries and entries in groups and len(set(map(len, groups))) > 1 else None


def _is_a_list(learned: Learned) -> bool:
    """Whether a plural name with one example stands for several values, as `tags` does and `details` does not."""
    element = learned.candidate.location.element
    is_entry = "[*]" in learned.selector.get("jmes", "") or (element is not None and element.tag in ("a", "li"))
    longest = max(len(set(comparable(values or []))) for values in (*learned.values, *learned.elsewhere))
    return longest <= _LONGEST_LIST and (is_entry or (longest > 1 and not learned.features["more_than_examples"]))
