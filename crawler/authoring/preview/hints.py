"""Why a selector may match nothing, and where the wanted data is instead."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from turbohtml import Comment

from crawler.authoring.inference import json_data, names
from crawler.authoring.inference.dom import has
from crawler.authoring.inference.locations import locations_in
from crawler.authoring.inference.rows import json_rows
from crawler.authoring.inference.specs import Spec, inline
from crawler.authoring.inference.target import Target, default_setting
from crawler.config.pages import Selector
from crawler.documents.page import Page
from crawler.export.preview import brief
from crawler.loaders.queries import Scope

_CLASS_OR_ID = re.compile(r"""[.#]([A-Za-z_][\w-]*)(?![^\[]*\])|(?:@class|@id|has-class)[=,( ]+["']([\w-]+)""")
_REQUEST = re.compile(
    r"""(?:\bfetch|axios(?:\.\w+)?|\$\.(?:get|post|getJSON|ajax)|\.load|\.open)\(\s*(?:["'][A-Z]+["']\s*,\s*)?["'`]([^"'`\s]+)"""
    r"""|\burl\s*:\s*["'`]([/h][^"'`\s]+)|["'`]((?:https?://[^"'`\s/]+)?/(?:api|ajax|graphql)\b[^"'`\s]*)"""
)
_REQUEST_ATTRIBUTES = ("data-url", "data-endpoint", "data-api", "hx-get")
_NEARLY_EMPTY = 300


def hints_for(name: str, selector: Selector, scope: Scope) -> Iterator[str]:
    """`name` is the field's, or `rows`."""
    page = scope.page
    key, text = ("css", selector.css) if selector.css else ("xpath", selector.xpath)
    if not text or selector.source or selector.jmes or getattr(selector, "column", None):
        return
    if page.is_data:
        yield "The page is JSON, not HTML: select with `jmes`."
        return
    if type(scope) is not Scope and _finds({key: text}, Scope(page)):
        yield f"{text} matches on the page, but outside the rows; add `in: page` to read it there."
        return
    wanted = [found[0] or found[1] for found in _CLASS_OR_ID.findall(text)]
    present = {word for value in page.values("[class]::attr(class), [id]::attr(id)") for word in value.split()}
    absent = [word for word in wanted if word not in present]
    for word in absent:
        if close := get_close_matches(word, present, n=1, cutoff=0.8):
            yield f"The page has no class or id '{word}', but it has '{close[0]}'."
            return
    yield from _elsewhere(name, absent, page)


def hints_for_page(page: Page) -> list[str]:
    """Where a page's data may be, if not in its HTML."""
    return [] if page.is_data else list(_behind_scripts(page, is_drawn=False, lacks_a_list=False))


def _finds(spec: Spec, scope: Scope) -> bool:
    run = Target("", {"type": "bool"}, default_setting()).compile(spec)
    return bool(run and run(scope, {}).matches)


def _elsewhere(name: str, absent: list[str], page: Page) -> Iterator[str]:
    if in_json := _in_json(name, absent, page):
        yield in_json
        return
    comments = "\n".join(node.data for node in page.tree.descendants if isinstance(node, Comment))
    as_markup = [re.compile(rf"""(?:class|id)\w*\s*=\s*\\?["'][^"']*\b{re.escape(word)}\b""") for word in absent]
    if any(pattern.search(comments) for pattern in as_markup):
        yield "That markup is inside an HTML comment: cut it out with `regex`, and select in it with `from`."
        return
    yield from _behind_scripts(page, any(pattern.search(_code(page)) for pattern in as_markup), name == "rows")


def _code(page: Page) -> str:
    return "\n".join(script.text or "" for script in page.tree.iter_elements("script"))


def _behind_scripts(page: Page, is_drawn: bool, lacks_a_list: bool) -> Iterator[str]:
    requests = [address for found in _REQUEST.findall(_code(page)) if (address := "".join(found))]
    requests += [url for name in _REQUEST_ATTRIBUTES for url in page.values(f"[{name}]::attr({name})")]
    is_shell = len(page.text) < _NEARLY_EMPTY and has(page.tree, "script")
    if requests and (is_drawn or is_shell or lacks_a_list):
        addresses = ", ".join(list(dict.fromkeys(page.resolve(address) or address for address in requests))[:3])
        yield (
            f"The data may be behind a request that a script makes: {addresses}. "
            "Start from that address and read it with `jmes`, or set `render: true`."
        )
    elif is_drawn or is_shell:
        yield (
            "A script draws this content, so it is not in the HTML. Set `render: true`, "
            "or start from the request that brings the data (see the browser's network panel)."
        )
    elif len(page.text) < _NEARLY_EMPTY and (frames := page.values("iframe::attr(src), frame::attr(src)")):
        yield f"The content may be in a frame: {page.resolve(frames[0]) or frames[0]}"


def _in_json(name: str, absent: list[str], page: Page) -> str | None:
    if name == "rows":
        lists = sorted(json_rows(page), key=lambda rows: -len(rows.scopes) * len(locations_in(rows.scopes[0])))
        for rows in lists[:1]:
            keys = brief(list(rows.scopes[0].whole()), 80)
            held = f"A script holds {len(rows.scopes)} records as JSON, with {keys}."
            return f"{held} Read them with rows: {inline(rows.selector)}"
        return None
    fitting = [
        (
            json_data.path_features(location.name, name).cost,
            location.block.spec | {"jmes": location.name},
            location.text,
        )
        for location in locations_in(Scope(page))
        if location.block
        and any(names.relatedness(word, json_data.last_key(location.name)) for word in (name, *absent))
    ]
    for _, spec, text in sorted(fitting, key=lambda entry: entry[0])[:1]:
        return f'A script holds "{brief(text, 60)}" as JSON. Read it with {name}: {inline(spec)}'
    return None
