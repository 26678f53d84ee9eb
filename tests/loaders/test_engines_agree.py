"""The scanner and lxml must give the same values, so that which of them runs a selector never shows."""

import random

import pytest
from support.sites import HOME, load, read

from crawler.documents import scanner
from crawler.documents.page import Page
from crawler.loaders.reader import compile_site

TAGS = ["div", "p", "span", "b", "a", "li", "ul", "h2", "td", "table", "tr", "section"]
TEXTS = ["one", " two ", "thr\nee", "&amp;", "&nbsp;", "é漢", "&#8364;5", "a < b", "<br>", "<img src=i.png>", "<!-- c -->",
         "<script>if (a<b) x='<p>'</script>"]  # fmt: skip
ATTRIBUTES = ["", "", " class=x", ' class="y x"', " id=z", " href='/l?a=1&amp;b'", ' title="a>b"', " CLASS=y"]
FIELDS = """
fields:
  first: .x
  all: {css: "p, h2", many: true}
  nested: {css: div span, many: true}
  child: {css: "li > b", many: true}
  own: {css: "span::text", many: true}
  title: {css: ".x", attr: title, many: true}
  links: {css: a, type: url, many: true}
  any_link: {css: .y, type: url, many: true}
  has: {css: "#z", type: bool}
  by_xpath: {xpath: '//p[@class="x"]', many: true}
"""
ROWS = "rows: li, .y\nfields: {a: .x, b: {css: b, many: true}, c: {css: a, type: url}, d: {css: li, attr: class}}"


def markup(dice, depth=0):
    if depth > 4 or dice.random() < 0.25:
        return dice.choice(TEXTS)
    tag = dice.choice(TAGS[:5] if depth > 2 else TAGS)
    inner = "".join(markup(dice, depth + 1) for _ in range(dice.randint(0, 4)))
    return (
        f"<{tag}{dice.choice(ATTRIBUTES)}>{inner}{f'</{tag}>' if tag not in ('li', 'p') or dice.random() < 0.7 else ''}"
    )


def squeezed(value):
    """An end tag that closes nothing is a block's edge only in the source, so spaces may differ in broken HTML."""
    return (
        [squeezed(inner) for inner in value]
        if isinstance(value, list)
        else "".join(value.split())
        if isinstance(value, str)
        else value
    )


@pytest.mark.parametrize("page_type", [FIELDS, ROWS, ROWS.replace("li, .y", "li"), ROWS.replace("li, .y", ".y")])
def test_on_random_pages(page_type, monkeypatch):
    dice = random.Random(5)
    pages = ["<html><body>" + "".join(markup(dice) for _ in range(6)) for _ in range(60)]

    def everything():
        return [[squeezed(list(item.values.values())) for item in read(page_type, page).items] for page in pages]

    fast = everything()
    monkeypatch.setattr(scanner, "supports", lambda wanted: False)
    for page, one, other in zip(pages, fast, everything(), strict=True):
        assert one == other, page
    assert sum(map(bool, fast)) > 30


def test_more_selectors_than_one_pass_holds():
    fields = ", ".join(f"f{n}: .c{n}" for n in range(300))
    (item,) = read(f"fields: {{{fields}}}", "".join(f"<i class=c{n}>{n}</i>" for n in range(300))).items
    assert list(item.values.values()) == [str(n) for n in range(300)]


@pytest.mark.parametrize("template", ["", "<template><a href=/t>hidden</a></template>"])
def test_builtins_give_the_same_once_they_share_the_pass_for_the_text(template):
    names = ("title", "description", "links", "structured", "text")
    fields = ", ".join(f"{name}: {{builtin: {name}}}" for name in names)
    reader = compile_site(load(f"start: {HOME}\npages: {{p: {{fields: {{{fields}}}}}}}"))["p"]
    body = f"""<title>a<p>b</title><meta name=description content="c<p>d">{template}<DIV>e</DIV>f<a href=/g>g</a>
        <script type="application/ld+json">{{"name": "h<p>i"}}</script>""".encode()
    first, *later = (reader.read(Page(HOME, body)).items[0].values for _ in range(3))
    assert (first["title"], first["description"], first["text"]) == ("a<p>b", "c<p>d", "e fg")
    assert later == [first, first]
