"""The choices that `learn` makes for a case, with each candidate's features and whether it is right."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.ranker.cases import Case, count_right
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.ranker import Features
from crawler.authoring.inference.rows import select_rows
from crawler.authoring.inference.target import default_setting
from crawler.authoring.learn.examples import locate
from crawler.authoring.learn.from_examples import learn_fields
from crawler.authoring.learn.from_page import rank_subjects
from crawler.authoring.learn.lists import Listing, rank_listings
from crawler.documents.markup import text_of
from crawler.loaders.queries import Scope

_REACH = 5
_CANDIDATES = 25


@dataclass(frozen=True)
class Choice:
    source: str
    site: str
    features: list[Features]
    is_right: list[bool]


def choices_of(case: Case) -> Iterator[Choice]:
    """Only those that have both right and wrong candidates."""
    for features, is_right in _choices(case):
        if any(is_right) and not all(is_right):
            yield Choice(case.source, case.site, features, is_right)


def _choices(case: Case) -> Iterator[tuple[list[Features], list[bool]]]:
    page, records = case.truth[0]
    count = len(records) if case.is_list else 0
    if examples := locate(case.examples, page, default_setting()):
        listings = rank_listings(examples, page)
        listings = [one for place, one in enumerate(listings) if place < _CANDIDATES or one.rows is None]
        fitting = [one for one in listings if _has_the_rows(one, case)]
        fewest = min((one.features["outside"] for one in fitting), default=0)
        right = [one for one in fitting if one.features["outside"] == fewest]
        yield [one.features for one in listings], [any(one is other for other in right) for one in listings]
        if not right:
            return
        rows = right[0].rows
        count = len(rows.records) if rows else 0
        scopes = [select_rows(rows.selector, one) if rows else [Scope(one)] for one, _ in case.truth]
        for field in learn_fields(right[0], case.shown, examples, _REACH):
            candidates = [field, *field.runners_up][:_CANDIDATES]
            scores = []
            for candidate in candidates:
                values = ([candidate.read(scope, {}).value for scope in own] for own in scopes)
                counts = (
                    count_right(truth, field.target.name, own)
                    for (_, truth), own in zip(case.truth, values, strict=True)
                )
                scores.append(sum(found for found, _ in counts))
            yield [one.features for one in candidates], [score == max(scores) for score in scores]
    if not page.is_data and (case.source != "tests" or case.is_list or not case.examples):
        subjects = rank_subjects(page)
        yield [one.features for one in subjects], [len(one.rows) == count for one in subjects]


def _has_the_rows(listing: Listing, case: Case) -> bool:
    records = case.truth[0][1]
    if listing.rows is None or not case.is_list:
        return (listing.rows is not None) == case.is_list
    rows = listing.rows.records
    if case.unlisted is not None:
        return len(records) <= len(rows) <= len(records) + case.unlisted
    texts = [text_of(element) if (element := row_element(row)) else str(row.whole()) for row in rows]
    found, wanted = count_right(records, "date", [text[:500] for text in texts])
    return found >= 0.95 * wanted and sum(not re.search(r"\d", text) for text in texts) <= 0.05 * len(texts)
