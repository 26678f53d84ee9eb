"""A drafted site, and the site file that is written for it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from crawler.authoring.inference.rows import Rows
from crawler.authoring.inference.specs import Spec, inline, short_form
from crawler.authoring.learn.doubts import Doubt
from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.loaders.queries import Scope
from crawler.loaders.reader import PageReader, compile_site

DETAIL_PAGE = "item"
DRAWN_PAGE = "drawn"


@dataclass
class Draft:
    rows: Rows | None = None
    fields: dict[str, Spec] = field(default_factory=dict)
    example_row: Scope | None = None
    where: str = ""
    key: list[str] = field(default_factory=list)
    next: Spec | str | None = None
    total: Spec | None = None
    detail_link: Spec | None = None
    detail_fields: dict[str, Spec] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)


def site_text(draft: Draft, start: Sequence[str | Spec], settings: Spec) -> str:
    """`settings` are further top-level keys, such as `http`."""
    if not start:
        lines = ["# The saved pages do not say where they came from: add start: URL"]
    elif len(start) == 1:
        lines = [f"start: {_url(start[0])}"]
    else:
        lines = ["start:", *(f"  - {_url(url)}" for url in start)]
    lines += [f"{key}: {inline(value)}" for key, value in settings.items() if key not in ("start", "pages")]
    render = settings.get("pages", {}).get("list", {}).get("render")
    first = {
        "render": render,
        "rows": draft.rows and short_form(draft.rows.selector),
        "fields": draft.fields,
        "where": draft.where,
        "key": draft.key,
        "detail": draft.detail_link and draft.detail_link | {"page": DETAIL_PAGE},
        "next": draft.next,
        "total": draft.next and draft.total and short_form(draft.total),
    }
    lines += ["pages:", *_page_type("list" if draft.rows else "page", first)]
    if draft.detail_link:
        lines += _page_type(DETAIL_PAGE, {"render": render, "fields": draft.detail_fields})
    return "\n".join(lines) + "\n"


def _page_type(name: str, keys: Spec) -> list[str]:
    lines = [f"  {name}:"]
    for key, value in keys.items():
        if key == "fields" and value:
            lines += ["    fields:", *(f"      {inline(one)}: {inline(short_form(value[one]))}" for one in value)]
        elif value:
            lines.append(f"    {key}: {inline(value)}")
    return lines


def _url(url: str | Spec) -> str:
    if not isinstance(url, str):
        return inline(url)
    if re.fullmatch(r"[\w:/.?&=%+~,-]*[^:{}]", url):
        return url
    return inline(url.replace("{", "%7B").replace("}", "%7D"))  # or they would be placeholders


def bare_site_file(start: Sequence[str], draws: bool = False) -> SiteFile:
    """A site with no fields yet, with which the pages to learn from are fetched. Its page type is `list`.

    With `draws` it has a second one, which is read in Chromium.
    """
    page = {"fields": {"url": {"builtin": "url"}}}
    site = {"start": list(start), "pages": {"list": page} | ({DRAWN_PAGE: page | {"render": True}} if draws else {})}
    return SiteFile("learn", "learn", json.dumps(site, ensure_ascii=False))


def readers_of(text: str) -> list[PageReader]:
    """The page types of a site file that stands alone."""
    loaded = load_site(SiteFile("draft", "the draft", text), Catalog("."), complete=False)
    return list(compile_site(loaded).values())
