"""Has `learn` draft a site from the picks, beside the fields that it suggests by itself."""

from dataclasses import dataclass, field, replace

from crawler.authoring.inference.specs import Spec
from crawler.authoring.learn.doubts import Doubt
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.related import fetch_related
from crawler.authoring.learn.site import learn_site
from crawler.console.workers.pointing.messages import LIST, ROW
from crawler.console.workers.pointing.pages import Pages
from crawler.console.workers.pointing.picks import Pick, examples_of
from crawler.documents.page import Page


@dataclass(frozen=True)
class Drafted:
    draft: Draft = field(default_factory=Draft)
    doubts: list[Doubt] = field(default_factory=list)
    similar: list[Page] = field(default_factory=list)
    """For a page of one item, others of its kind that it was checked on."""


async def draft_site(pages: Pages, picks: list[Pick], further: list[Page], settings: Spec) -> Drafted:
    """Without picks, the fields are suggested. `further` are later pages of the list."""
    given = [pages.page(LIST)]
    examples = examples_of(picks)
    related = await fetch_related(given, examples, pages.fetch, settings)
    if any(pick.side == ROW for pick in picks):
        given.append(pages.page(ROW))
        if pages.page(ROW) not in related.values():
            related |= await pages.row_pages()
    result = learn_site([*given, *further], examples, [], settings, related)
    if not result.text:
        return Drafted(doubts=result.doubts)
    return Drafted(result.draft, result.doubts, [] if result.draft.rows else list(related.values()))


def with_suggested(picked: Drafted, suggested: Drafted, names: set[str]) -> Drafted | None:
    """`names` are the picks'. None where they are of other rows than the suggested fields."""
    own = picked.draft
    other = suggested.draft
    if (own.rows and own.rows.selector) != (other.rows and other.rows.selector):
        return None
    fields = other.fields | {name: spec for name, spec in own.fields.items() if name in names}
    return replace(picked, draft=replace(own, fields=fields, key=other.key))
