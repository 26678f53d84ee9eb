"""A page's visible text, and the terms in it."""

from collections.abc import Callable, Iterator, Sequence

from crawler.config.template import MissingValueError, as_text, fill_json
from crawler.documents import markup
from crawler.documents.page import Page
from crawler.items import Values


def visible(page: Page, min_length: int | None) -> str | None:
    if not min_length:
        return page.text or None
    return " ".join(block for block in page.derive(_blocks) if len(block) >= min_length) or None


def _blocks(page: Page) -> list[str]:
    if page.is_data:
        return [page.text]
    return list(map(markup.collapse, page.tree.strings if page.is_xml else markup.blocks_of(page.tree)))


def _folded(page: Page) -> str:
    return page.text.casefold()


def term_reader(templates: Sequence[str], ignore_case: bool, count: bool) -> Callable[[Page, Values], int | None]:
    def read(page: Page, names: Values) -> int | None:
        terms = {term.casefold() if ignore_case else term for term in _terms(templates, names) if term}
        if not terms:
            return None
        text = page.derive(_folded) if ignore_case else page.text
        return sum(map(text.count, terms)) if count else any(term in text for term in terms)

    return read


def _terms(templates: Sequence[str], names: Values) -> Iterator[str]:
    """A placeholder for a list gives a term for each entry, and one for an empty field gives none."""
    for template in templates:
        try:
            filled = fill_json(template, names)
        except MissingValueError:
            continue
        for term in filled if isinstance(filled, list) else [filled]:
            if term is not None:
                yield markup.collapse(as_text(term))
