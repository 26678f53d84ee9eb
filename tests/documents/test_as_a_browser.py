"""The tree, text, numbers and images that a reader of the page would get."""

import pytest
from support.sites import HOME, read, value

from crawler.documents.markup import collapse
from crawler.documents.page import Page


def masked(text, key=0x42):
    return bytes([key, *(byte ^ key for byte in text.encode())]).hex()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Watch <video src=a.mp4>Your browser cannot play this.</video>", "Watch"),
        ("<math><semantics><mi>x</mi><annotation>\\mathit{x}</annotation></semantics></math>", "x"),
        ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>字", "漢字"),
        ("<svg><title>icon</title><desc>d</desc><text>A</text></svg>B", "AB"),
        ("a\u200bb \ufeff c\u200dd", "ab c\u200dd"),
        ("<ol><li>a<li>b</ol>$<!-- -->1<select><option>x<option>y</select>", "a b $1 x y"),
        ("<details><summary>a</summary>b</details><p hidden>c", "a b c"),
        ("a<iframe><p>no frames</p></iframe><noscript><b>b</b></noscript>", "ab"),
        (f'<a data-cfemail="{masked("é@x.test")}">[email&#160;protected]</a>!', "é@x.test!"),
        ("<template shadowrootmode=open>a</template><template>b</template>", "a"),
    ],
)
def test_text_is_what_is_read(body, expected):
    assert value("div", f"<div>{body}</div>") == value("{builtin: text}", f"<title>t</title>{body}") == expected


def test_white_space_is_what_python_takes_it_for():
    text = " a" + "a".join(chr(code) for code in range(0x3100) if code not in (0x200B, 0x2060)) + " \n"
    assert collapse(text) == " ".join(text.split())


def test_a_masked_link_is_a_mail_link_again():
    assert value("a::attr(href)", f'<a href="/cdn-cgi/l/email-protection#{masked("a@b.test")}">') == "mailto:a@b.test"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("$19<sup>99</sup>", 19.99),
        ("$19<sup>.99</sup>", 19.99),
        ("<sup>$</sup>19<span class=price-cents>99</span>", 19.99),
        ("$<span class=price-fraction>45</span>", 45),
        ("$1,200<sup>1</sup>", 1200),
        ("$19<sup><a>[12]</a></sup>", 19),
        ("$19<b class=priceCents>99</b>", 19.99),
        ("$<b>1</b><b class=center>2</b><b>0</b>", 120),
        ("$1<span hidden>7</span><i style='DISPLAY: none'>8</i><i class=x>9</i><i class=wide>2</i>", 12),
        ("<span hidden>$12</span>", 12),
        ("<span style='font-size: 0'><b style='font-size: 9px'>$12</b></span> <i>for 2</i>", 12),
        ("<span class=a-offscreen>$19.99</span><span>19</span><span>99</span>", 19.99),
    ],
)
def test_digits_that_only_touch_in_the_source_stay_apart(cell, expected):
    style = "<style>.x, .wide {display: none} @media (min-width: 9px) {.wide {display: inline}}</style>"
    assert value("{css: p, type: price}", f"{style}<p>{cell}</p>") == expected


@pytest.mark.parametrize(
    ("style", "expected"),
    [("p b {display: none}", 19), (".a.b {opacity: 0}", 19), ("@media screen {[data-x='1,2'] {display: none}}", 19),
     (":is(i, b):first-child {visibility: hidden} .a {display: inline}", 19), (".a {position: absolute; left: -9999px}", 19),
     (".a {display: none} b {display: inline}", 19), ("b {display: none !important} .a {display: inline}", 19),
     (".a {display: none} @media print {.a {display: inline}}", 19), (".a {display: none} p > .b {display: inline}", 179),
     ("div b, b:hover, b::after {display: none}", 179), ("@media (max-width: 9px) {b {display: none}}", 179),
     (".a {font-size: 0} .b {font-size: 0.9em}", 179), (".a {margin-left: -9999px; top: -1px}", 179), ("} b { .a {", 179)],
)  # fmt: skip
def test_the_page_s_own_styles_hide_digits_by_the_cascade(style, expected):
    body = f"<style>{style}</style><p>$1<b class='a b' data-x=1,2>7</b>9</p>"
    assert value("{css: p, type: price}", body) == expected


def test_a_word_s_footnote_is_not_the_number():
    assert value("{css: p, type: int}", "<p>Unknown<sup>2</sup></p>") is None
    assert value("{css: p, type: int}", "<p>Population<sup>2</sup> 120</p>") == 120


@pytest.mark.parametrize(
    "image",
    [
        "<img src=blank.gif data-src=real.jpg>",
        "<img src=real.jpg srcset='other.jpg 2x' data-lazy=true>",
        "<img src='data:image/gif;base64,R0' srcset='small.jpg 200w,real.jpg 800w'>",
        "<img src=thumb.jpg data-src='a_{width}.jpg' data-srcset='w_1,h_1/a.jpg, real.jpg 2x'>",
        "<picture><source srcset=real.jpg><img></picture>",
        "<img src=/img/placeholder.png><noscript><img src=real.jpg></noscript>",
    ],
)
def test_an_image_gives_its_real_address(image):
    assert value("{css: 'picture, img', type: url}", image) == HOME + "real.jpg"


@pytest.mark.parametrize(
    "selector",
    ["table > tr > td", "table > tbody > tr > td", "'#t > tr td'", "table > .r td", "table > tr:first-child td::text",
     "{xpath: '//table/tr[1]/td'}", "{xpath: '//*[@id=\"t\"]/tr/td'}", "{xpath: '//table[tr/td=\"a\"]//td'}",
     "{xpath: 'string(/html/body/table/tbody/tr/td)'}", "{css: table, fields: {v: {xpath: ./tr/td}}}"],
)  # fmt: skip
def test_a_selector_works_with_or_without_the_implied_tbody(selector):
    assert value(selector, "<table id=t><tr class=r><td>a<tr><td>b</table>") in ("a", {"v": "a"})


def test_a_written_tbody_is_passed_over_only_where_the_table_has_no_other_rows():
    assert value("{css: table > tr, many: true}", "<table><tbody><tr><td>a<tr><td>b</table>") == ["a", "b"]
    assert value("{css: table > tr, many: true}", "<table><tr><td>a</tr><tbody><tr><td>b</table>") == ["a"]


@pytest.mark.parametrize("selector", ["b", "b::text", "{xpath: //b}", "{xpath: //b/text()}"])
def test_what_is_in_a_template_is_no_part_of_the_page(selector):
    body = "<template><b>{{name}}</b></template><b>a</b>"
    assert (value(selector, body), value("template b", body)) == ("a", "{{name}}")


def test_a_tracking_image_does_not_end_the_head():
    body = "<head><noscript><img src=t.gif></noscript><meta name=a content=b></head>"
    assert (value("head > meta::attr(content)", body), value("noscript img::attr(src)", body)) == ("b", "t.gif")


def test_fonts_that_are_never_closed_do_not_make_a_page_too_deep():
    assert value("{css: a, many: true}", "<font size=2><a href=x>a</a><br>" * 700) == ["a"] * 700


def test_xml_has_no_unseen_titles():
    assert value("r", "<?xml version='1.0'?><r>a <title>b</title> <desc>c</desc></r>") == "a b c"


def test_rows_that_are_sent_without_their_table_are_rows():
    assert [item.values["v"] for item in read("rows: tr\nfields: {v: td}", "<tr><td>a<tr><td>b").items] == ["a", "b"]


@pytest.mark.parametrize(
    "field", ["{css: link, type: url}", "{css: link, attr: href, type: url}", "{xpath: //link/@href, type: url}"]
)
def test_a_feed_s_links_obey_xml_base(field):
    assert value(field, "<feed xml:base='/blog/'><entry><link href='a'/></entry></feed>") == "https://shop.test/blog/a"


@pytest.mark.parametrize("content_type", ["application/xhtml+xml", "text/xml; charset=utf-8"])
def test_xhtml_that_is_served_as_xml_may_close_any_tag_at_once(content_type):
    source = (
        '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="/s.js"/>'
        '<script>//<![CDATA[\nadd("<b/>")\n//]]></script></head>'
        '<body><div class="gap" /><a href="/a">one<br/>two</a><textarea/><a href="/b/">three</a></body></html>'
    )
    page = Page(HOME, source.encode(), {"content-type": content_type})
    assert (page.hrefs, page.text, len(page.select("br"))) == (["/a", "/b/"], "one two three", 1)
    assert page.select(".gap")[0].text == "" and 'add("<b/>")' in page.select("script")[1].text
