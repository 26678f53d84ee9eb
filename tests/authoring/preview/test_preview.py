import io
import json

import pytest

from crawler.authoring.display import Display
from crawler.authoring.preview.page import try_page
from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.documents.page import Page
from crawler.secrets import SECRETS


def tried(page_type, body):
    loaded = load_site(SiteFile("s", "s", f"pages: {{p: {page_type}}}"), Catalog("."), complete=False)
    preview = try_page(loaded, "p", Page("https://shop.test/", body.encode()), {})
    Display(output := io.StringIO()).preview(preview)
    return output.getvalue()


@pytest.mark.parametrize(
    ("field", "said"),
    [
        (".none", "the selector matched nothing"),
        (".prise", "no class or id 'prise', but it has 'price'"),
        ("{css: .price, regex: '\\d+'}", 'the regex did not match "Ask us"'),
        ("{css: .price, type: date}", '"Ask us" is not a date'),
        ("{css: .price, attr: title}", "has no attribute title"),
        ("img", "has no text; take an attribute"),
        ("{css: .price, type: url}", "has no href or src"),
        ("{css: .price, jmes: a}", '"Ask us" is not JSON'),
        ("{css: code, jmes: b}", "the keys at the top are a"),
        ("{jmes: a}", "this is not JSON"),
        ("{css: .price, process: [{replace: [Ask us, '']}]}", 'nothing was left of "Ask us"'),
        ("{column: Cost}", 'there is no cell under a heading "Cost"'),
        ("{css: .none, required: true}", "v is required"),
    ],
)
def test_the_stage_that_lost_a_value_is_named(field, said):
    body = '<h1>T</h1><p class="price">Ask us</p><img src="a"><code>{"a": 1}</code><table><tr><td>1</td></tr></table>'
    assert said in tried(f"{{fields: {{title: h1, v: {field}}}}}", body)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('<script>var s = {"hits": [{"a": 1}, {"a": 2}]}</script>', "A script holds 2 records as JSON"),
        ('<script>fetch("/api/hits?p=1")</script>', "a request that a script makes: https://shop.test/api/hits?p=1"),
        ('<div id="app"></div><script src="/app.js"></script>', "render: true"),
        ('<p></p><!-- <li class="hit">1</li> -->', "inside an HTML comment"),
        ('<iframe src="/inner"></iframe>', "in a frame: https://shop.test/inner"),
        ('[{"a": 1}]', "The page is JSON"),
    ],
)
def test_where_the_rows_are_instead(body, said):
    assert said in tried("{rows: li.hit, fields: {a: b}}", body)


def test_the_offered_selector_reads_the_script():
    body = f'<script type="application/ld+json">{json.dumps({"offers": {"price": "4.50"}})}</script>'
    offer = tried("{fields: {price: .price}}", body).partition("Read it with ")[2].strip()
    assert '"4.50"' in tried(f"{{fields: {{{offer}}}}}", body).partition("stage")[2]


def test_the_row_that_lacks_a_value_is_the_one_shown():
    shown = tried("{rows: li, fields: {a: b, n: {css: i, type: int}}}", "<li><b>a</b><i>1</i><li><b>b</b><i>few</i>")
    assert "1 of 2; row 2 shown" in shown and '"few" is not a number' in shown


def test_rows_of_html_inside_json_and_a_field_of_the_whole_page():
    body = json.dumps({"shop": "Tin & Co", "html": "<li><b>Lamp</b></li><li><b>Hook</b></li>"})
    shown = tried("{rows: {jmes: html, css: li}, fields: {a: b, shop: {jmes: shop, in: page}}}", body)
    stages = shown.partition("stage")[2]
    assert "2 found" in stages and '"Tin & Co"' in stages and "nothing" not in stages


def test_a_field_outside_its_row():
    assert "outside the rows" in tried("{rows: li, fields: {a: b, title: h1}}", "<h1>T</h1><li><b>a</b></li>")


def test_scraped_text_is_only_text():
    SECRETS.add("TOKEN", "s3cret-" * 12)
    shown = tried("{fields: {a: h1, b: p}}", f"<h1>[red]x[/red] \x1b[2J\x9b :smile:</h1><p>is {'s3cret-' * 12}</p>")
    assert "[red]x[/red]" in shown and ":smile:" in shown and "${TOKEN}" in shown
    assert "\x1b" not in shown and "\x9b" not in shown and "s3cret" not in shown
