"""Drafts a page type from values that the user saw on a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from crawler.authoring import kinds, labels
from crawler.authoring.candidates import Hit, hits
from crawler.authoring.drafts import Draft, field_spec
from crawler.authoring.goals import Case, Goal, comparable
from crawler.authoring.learner import Learned, learn_field
from crawler.authoring.rows import Rows, json_rows, rows_around, select_rows, spread
from crawler.authoring.spots import row_element, sequels, survey
from crawler.documents.page import Page
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

_OTHER_ROWS = 16
_MAX_LISTS = 4


@dataclass(frozen=True)
class Example:
    goal: Goal
    texts: Sequence[str]
    values: list[Any]
    hits: list[Hit]
    """Where the first value is on the page."""

    def case(self, scope: Scope, index: int = 0) -> Case:
        return Case(scope, self.values[index], written=self.texts[index])


def draft_from_examples(pages: Sequence[Page], examples: Mapping[str, Sequence[str]], setting: Setting) -> Draft:
    """Leaves out the examples that are not on the first page."""
    whole = Scope(pages[0])
    found = [example for name, texts in examples.items() if (example := _locate(name, texts, whole, setting))]
    if not found:
        return Draft()
    for rows, own in _lists_with(found, pages[0])[:_MAX_LISTS]:
        others = spread([scope for scope in rows.records if scope is not own], _OTHER_ROWS)
        others += spread([row for page in pages[1:] for row in select_rows(rows.selector, page)], _OTHER_ROWS)
        learned = {example.goal.name: _learn(example, own, others, rows.scopes) for example in found}
        if _is_a_list([one for _, one in learned.values()]):
            return _draft(rows, learned)
    further = [Scope(page) for page in pages[1:]]
    return _draft(None, {example.goal.name: _learn(example, whole, further, ()) for example in found})


def _draft(rows: Rows | None, learned: Mapping[str, tuple[Goal, Learned | None]]) -> Draft:
    return Draft(rows, {name: field_spec(one.selector, goal.rest) for name, (goal, one) in learned.items() if one})


def _locate(name: str, texts: Sequence[str], whole: Scope, setting: Setting) -> Example | None:
    for kind in dict.fromkeys([kinds.guess_type(name, texts, whole.page, setting), "text"]):
        goal = Goal(name, {"type": kind}, setting)
        values = [next(iter(goal.read(text, whole.page, {})), text) for text in texts]
        if found := hits(goal, Case(whole, values[0], written=texts[0])):
            return Example(goal, texts, values, found)
    return None


def _hits_in(example: Example, row: Scope) -> list[Hit]:
    """A mere mention does not count where the page shows the value by itself."""
    found = hits(example.goal, example.case(row))
    is_mention = all(hit.part is not None for hit in found) and example.hits[0].part is None
    return [] if is_mention and example.hits[0].spot.kind != "attribute" and not example.hits[0].spot.block else found


def _lists_with(examples: list[Example], page: Page) -> list[tuple[Rows, Scope]]:
    """The lists that have a row with the examples in it, and that row; likeliest first."""
    places = [hit.spot.element for example in examples for hit in example.hits[:5] if hit.spot.element is not None]
    in_json = any(hit.spot.block for example in examples for hit in example.hits)
    ranked = []
    for rows in (*rows_around(places, page), *(json_rows(page) if in_json else ())):
        own, inside = _own_row(rows, examples)
        # One value may come from outside the rows, as the heading of a category does.
        is_enough = len(inside) == len(examples) or (len(inside) == len(examples) - 1 > 1 and len(rows.scopes) > 3)
        if is_enough and not _is_one_thing(rows, own, examples):
            element = row_element(own)
            is_aside = element is not None and survey(page).is_marginal(element)
            size = 0 if element is None else len(survey(page).text(element))
            is_whole = sum(any(hit.part is None for hit in found) for found in inside)
            ranked.append(((-len(inside), is_aside, -is_whole, -rows.alike, -size, rows.cost), rows, own))
    return [(rows, own) for _, rows, own in sorted(ranked, key=lambda entry: entry[0])]


def _own_row(rows: Rows, examples: list[Example]) -> tuple[Scope, list[list[Hit]]]:
    near = {
        part for example in examples for hit in example.hits if (element := hit.spot.element) is not None
        for part in (element, *element.iterancestors())
    }  # fmt: skip
    likely = [scope for scope in rows.scopes if (element := row_element(scope)) is None or element in near]
    held = [(scope, [found for one in examples if (found := _hits_in(one, scope))]) for scope in likely or rows.scopes]
    return max(held, key=lambda entry: (len(entry[1]), -sum(found[0].part is not None for found in entry[1])))


def _is_one_thing(rows: Rows, own: Scope, examples: list[Example]) -> bool:
    """Whether the page is about one thing, and these rows only its layout, its properties or its neighbours."""
    page, row = own.page, row_element(own)
    known = survey(page)
    headings = [] if row is None and not rows.selector.keys() - {"jmes"} else page.tree.xpath("//h1")
    if row is not None and len(headings) == 1 and row in headings[0].iterancestors():
        return True
    in_rows = {part for element in rows.elements for top in (element, *sequels(element)) for part in top.iter()}
    outside = [
        [hit for hit in example.hits if hit.spot.kind != "json" and hit.spot.element not in in_rows]
        for example in examples
    ]
    in_heading = [
        any(hit.part is None and hit.spot.element in headings for hit in found) for found in outside
    ]  # fmt: skip
    # A category's heading is in none of its rows, but a thing's name is in the row that describes it.
    names_the_row = any(is_there and _hits_in(one, own) for one, is_there in zip(examples, in_heading, strict=True))
    if any(in_heading) and (all(outside) or (names_the_row and len(headings) == 1)):
        return True
    if row is None:
        return any(in_heading)
    texts = {element: " ".join(map(known.text, (element, *sequels(element)))) for element in rows.elements}
    # Properties have a label each, where a list's rows all have the same.
    properties = []
    for hit in (found[0] for example in examples if (found := _hits_in(example, own))):
        label = labels.label_of(hit.spot, known, row)
        if label and label.doubt < 2 and sum(label.text in text for text in texts.values()) < 2:
            properties.append(label.text + hit.spot.text)
    is_all_there_is = len(examples) == 1 and len("".join(properties)) > 0.5 * len(texts[row])
    return is_all_there_is or len(properties) >= max(2, len(examples) / 2)


def _is_a_list(learned: list[Learned | None]) -> bool:
    filled = [one.filled for one in learned if one]
    return len(filled) == len(learned) and sum(share >= 0.5 for share in filled) > len(filled) / 2 - 0.25


def _learn(example: Example, own: Scope, others: list[Scope], rows: Sequence[Scope]) -> tuple[Goal, Learned | None]:
    goal, case = example.goal, example.case(own)
    in_own = [index for index in range(len(example.values)) if hits(goal, example.case(own, index))]
    is_plural = goal.name.endswith("s") and not goal.name.endswith(("ss", "us", "is"))
    if len(in_own) > 1 or (is_plural and in_own):
        many = Goal(goal.name, goal.rest | {"many": True}, goal.setting, whole_lists=False)
        wanted = [example.values[index] for index in in_own]
        learned = learn_field(many, [Case(own, wanted, written=example.texts[in_own[0]])], others)
        if learned and (len(in_own) > 1 or _is_a_short_list(learned, many, others)):
            return many, learned
    cases = [case]
    for index in set(range(len(example.values))) - set(in_own):  # examples from other rows
        cases += [other for row in rows if hits(goal, other := example.case(row, index))][:1]
    learned = learn_field(goal, cases, others, None if 0 in in_own else example.hits)
    return goal, learned


def _is_a_short_list(learned: Learned, goal: Goal, others: list[Scope]) -> bool:
    """Whether a field with a plural name has several values of one kind, as `tags` has and `points` has not."""
    run = goal.compile(learned.selector)
    lists = [learned.values[0], *(run(scope, {})[0] or [] for scope in others if run)]
    return goal.type in ("text", "url") and 1 < max(len(set(comparable(values))) for values in lists) <= 30
