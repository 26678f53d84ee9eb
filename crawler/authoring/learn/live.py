"""Learns a live site: from its HTML, else from its scripts' requests, and else from the page as Chromium draws it."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from crawler.authoring.inference.dom import has
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import default_setting
from crawler.authoring.learn.details import detail_columns, example_urls
from crawler.authoring.learn.doubts import Cause
from crawler.authoring.learn.examples import Examples
from crawler.authoring.learn.related import Fetch, fetch_related
from crawler.authoring.learn.site import LearnResult, find_source, first_draft, learn_from_request, learn_site
from crawler.authoring.learn.traffic import Exchange
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.tasks import Kind, Link

Draw = Callable[[Link], Awaitable[tuple[Page, list[Exchange]]]]
"""Gives the page as Chromium draws it, and its scripts' requests. Raises PageError."""


async def learn_live(
    pages: Sequence[Page], examples: Examples, start: Sequence[str], settings: Spec, fetch: Fetch, draw: Draw | None
) -> LearnResult:
    """The first page was fetched from the first of `start`. Without `draw`, only its HTML is read."""
    first = first_draft(pages[:1], examples, default_setting(settings.get("locale")))
    related = await fetch_related(pages, examples, fetch, settings, first=first)
    result = learn_site(pages, examples, start, settings, related, first)
    if draw is None or not _lacks(result, examples) or pages[0].is_data or not has(pages[0].tree, "script"):
        return result
    try:
        drawn, exchanges = await draw(Link(pages[0].url, "list", Kind.START))
    except PageError:
        return result
    results = [result, await _by_requests(drawn, exchanges, examples, settings, fetch, draw)]
    if _lacks(results[1], examples):

        async def fetch_drawn(link: Link) -> Page:
            return (await draw(link))[0]

        related = await fetch_related([drawn], examples, fetch_drawn, settings)
        results.append(
            learn_site([drawn], examples, start[:1], settings | {"pages": {"list": {"render": True}}}, related)
        )
    return min(results, key=lambda one: _lacks(one, examples))


def _lacks(result: LearnResult, examples: Examples) -> int:
    """How many examples it does not give. Having no draft is worse than any number."""
    return sum(doubt.cause == Cause.NOT_FOUND for doubt in result.doubts) if result.text else len(examples) + 1


async def _by_requests(
    drawn: Page, exchanges: list[Exchange], examples: Examples, settings: Spec, fetch: Fetch, draw: Draw
) -> LearnResult:
    source = find_source(exchanges, examples, settings, drawn)
    if source is None:
        return LearnResult("", [], [])
    try:
        # It must answer without what only the script can give it, such as a token.
        source = replace(source, page=await fetch(source.link), headers=source.lasting_headers)
    except PageError:
        return LearnResult("", [], [])
    related = await fetch_related([source.page], examples, fetch, settings, source.link)
    result = learn_from_request(source, exchanges, examples, settings, related)
    draft = first_draft([drawn], examples, default_setting(settings.get("locale")))
    if _lacks(result, examples) and draft.rows:
        for url in [url for column in detail_columns(draft) for url in example_urls(draft, column)][:1]:
            with suppress(PageError):
                _, of_detail = await draw(Link(url, "list", Kind.DETAIL))
                result = learn_from_request(source, of_detail, examples, settings, related)
    return result
