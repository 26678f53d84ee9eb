import pytest

from crawler.config.catalog import Catalog
from crawler.config.load import load_site
from crawler.documents.page import Page
from crawler.loaders.reader import compile_site

URL = "https://example.com/docs/"


@pytest.fixture
def readers(tmp_path):
    return lambda name, overrides=(): compile_site(
        load_site(name, Catalog(tmp_path), {"start": URL, **dict(overrides)})
    )


@pytest.mark.parametrize(("name", "follows"), [("domain", {"page": [URL + "a"]}), ("pages", {})])
def test_domain_and_pages_give_the_same_facts(readers, name, follows):
    page = Page(URL, b"<html lang=de><title>T</title><meta name=keywords content='x, y'><a href=a>A</a>", depth=2)
    result = readers(name)["page"].read(page)
    expected = {"url": URL, "depth": 2, "title": "T", "language": "de", "keywords": ["x", "y"], "mobile": False}
    assert expected.items() <= result.items[0].values.items()
    assert result.follow == follows


def test_one_argument_adds_main_text(readers):
    reader = readers("domain", {"pages.page.fields.main_text.builtin": "main_text"})["page"]
    assert reader.read(Page(URL, b"<nav>Home</nav><p>Tea.</p>")).items[0].values["main_text"] == "Tea."


def test_quotes_and_their_authors(readers):
    site = readers("quotes")
    html = b"""<div class=quote><span class=text>Tea.</span> <small class=author>A</small> <a href=/author/a>(about)</a>
        <a class=tag href=/tag/x>x</a></div><li class=next><a href=/page/2/>Next</a>"""
    result = site["quote"].read(Page(URL, html))
    assert [item.values for item in result.items] == [{"text": "Tea.", "author": "A", "tags": ["x"]}]
    assert result.follow == {"author": ["https://example.com/author/a"]}
    assert [link.url for link in result.next] == ["https://example.com/page/2/"]
    html = b"""<h3 class=author-title>A</h3><span class=author-born-date>March 14, 1879</span>
        <span class=author-born-location>in Ulm</span><div class=author-description> Drank tea. </div>"""
    (author,) = site["author"].read(Page(URL, html)).items
    assert author.values == {"name": "A", "born": "1879-03-14", "birthplace": "Ulm", "biography": "Drank tea."}
