import asyncio
import json

import pytest

from crawler.authoring.learn.doubts import Cause
from crawler.authoring.learn.draft import readers_of
from crawler.authoring.learn.related import MAX_REQUESTS, fetch_related
from crawler.authoring.learn.site import learn_site
from crawler.documents.page import Page
from crawler.errors import PageError

SITE = "https://blog.test"
NAMES = ["Anchor", "Beacon", "Cargo", "Diesel", "Engine", "Ferry", "Grain", "Harbour"]


class Web:
    def __init__(self, pages):
        self.pages, self.asked = pages, []

    def page(self, path):
        return Page(SITE + path, self.pages[path].encode())

    async def fetch(self, link):
        self.asked.append(path := link.url.removeprefix(SITE))
        if path not in self.pages:
            raise PageError("HTTP 404")
        return self.page(path)

    def learn(self, path, **examples):
        examples = {name: given if isinstance(given, list) else [given] for name, given in examples.items()}
        pages = [self.page(path)]
        related = asyncio.run(fetch_related(pages, examples, self.fetch))
        self.result = learn_site(pages, examples, [SITE + path], related=related)
        return {doubt.part: doubt.cause for doubt in self.result.doubts}

    def read(self, path):
        return readers_of(self.result.text)[-1].read(self.page(path)).items[0].values


def blog(body, around=""):
    """Each post links to the following one."""
    return Web({
        f"/post/{n}": f'{around}<main><h1>{name} report</h1>{body(n)}<a href="/post/{n + 1}">On</a></main>'
        for n, name in enumerate(NAMES)
    })  # fmt: skip


def test_a_text_that_is_the_same_on_every_page_loses_to_one_that_varies():
    web = blog(lambda n: f'<p class="author">Anchor</p><p><i>{NAMES[n]}</i></p>')
    assert not web.learn("/post/0", author="Anchor")
    assert web.read("/post/7") == {"author": "Harbour"}


def test_it_is_doubted_where_there_is_no_other():
    assert blog(lambda n: '<p class="author">Ada</p>').learn("/post/0", author="Ada") == {
        "author": Cause.SAME_EVERYWHERE
    }


@pytest.mark.parametrize("margin", ["<header>{}</header>", "<aside>{}</aside>", '<div class="site-footer">{}</div>'])
def test_the_content_is_preferred_to_the_margins(margin):
    aside = margin.format('<a class="topic" href="/t">Ships</a>')
    web = Web({"/a": f'{aside}<main><h1>One</h1><p class="about">Ships</p></main>', "/b": f"{aside}<h1>Two</h1>"})
    assert not web.learn("/a", topic="Ships") and ".about" in web.result.text
    assert web.learn("/b", topic="Ships") == {"topic": Cause.BOILERPLATE}


def test_a_position_that_gives_another_property_elsewhere_is_doubted():
    def facts(n):
        return f"<p><b>{'Weight' if n == 0 else 'Height'}:</b> <i>{n + 2} units</i></p>"

    assert blog(facts).learn("/post/0", weight="2 units") == {"weight": Cause.DISAGREES}


def test_a_class_made_of_the_items_own_values_is_not_used():
    def post(topic):
        return f'<div class="topic-{topic.lower()}"><h2>On {topic}</h2></div><p class="about">{topic}</p><h2>More</h2>'

    web = Web({"/a": "<h2>Menu</h2>" + post("Ships"), "/b": "<h2>Menu</h2>" + post("Rain")})
    web.learn("/a", headline="On Ships", about="Ships")
    assert "ships" not in web.result.text and web.read("/b")["headline"] == "On Rain"


def test_one_value_of_a_plural_name_stays_a_list():
    web = blog(
        lambda n: (
            '<p class="filed">' + ", ".join(f"<a href='/c/{c}'>{c}</a>" for c in NAMES[n : n + 1 + (n == 6)]) + "</p>"
        )
    )
    assert not web.learn("/post/0", categories="Anchor")
    assert web.read("/post/6") == {"categories": ["Grain", "Harbour"]}


def test_a_list_that_gives_more_than_the_examples_is_doubted():
    web = Web({"/a": "<h1>T</h1><p>" + "".join(f'<a class="tag" href="/{tag}">{tag}</a>' for tag in NAMES[:4])})
    assert web.learn("/a", title="T", tags=NAMES[:2]) == {"tags": Cause.MORE_THAN_EXAMPLES}


def test_a_position_alone_is_doubted_until_other_pages_bear_it_out():
    web = blog(lambda n: f"<ul><li>Day {n}<li>{n + 1}0 kg<li>No. {n}</ul>")
    assert not web.learn("/post/0", title="Anchor report", weight="10 kg")
    alone = learn_site([web.page("/post/0")], {"title": ["Anchor report"], "weight": ["10 kg"]})
    assert [doubt.cause for doubt in alone.doubts] == [Cause.UNCHECKED]


def test_a_payload_is_read_by_name_and_never_by_position():
    def script(data):
        return f'<script id="data" type="application/json">{json.dumps(data)}</script>'

    facts = [{"name": "Colour", "value": "Red"}, {"name": "Weight", "value": "2 kg"}]
    web = Web({"/a": script({"facts": facts}), "/b": script({"facts": facts[::-1]}), "/c": script(["x", "y", "2 kg"])})
    assert not web.learn("/a", weight="2 kg") and web.read("/b") == {"weight": "2 kg"}
    assert web.learn("/c", weight="2 kg") == {"weight": Cause.NOT_FOUND} and not web.result.text


def test_few_pages_are_asked_for_and_none_that_is_elsewhere_or_changes_something():
    links = ["https://other.test/post/a", "/post/delete", "/post/logout", *(f"/post/gone{n}" for n in range(40))]
    web = Web({"/post/a": "<h1>Title</h1>" + "".join(f'<a href="{link}">x</a>' for link in links)})
    web.learn("/post/a", title="Title")
    assert 0 < len(web.asked) <= MAX_REQUESTS and all(path.startswith("/post/gone") for path in web.asked)


def test_other_items_are_found_through_the_index_above():
    web = Web({f"/p/{name}": f'<a href="/">Home</a><h1>{name}</h1>' for name in NAMES})
    web.pages["/"] = "".join(f'<a href="/p/{name}">{name}</a>' for name in NAMES)
    web.learn("/p/Anchor", title="Anchor")
    assert [items[0]["title"] for items in web.result.items] == NAMES[:5]


def shop():
    row = '<li class="hit"><a href="/by/{0}">Maker</a><h3><a href="/p/{0}">{1}</a></h3></li>'
    pages = {f"/p/{n}": f'<h1>{name} lamp</h1><b class="price">${n + 1}.50</b>' for n, name in enumerate(NAMES)}
    return Web(pages | {"/": "".join(row.format(n, name) for n, name in enumerate(NAMES))})


@pytest.mark.parametrize("on_the_list", [{"name": "Beacon"}, {}])
def test_examples_that_the_list_lacks_come_from_a_rows_page(on_the_list):
    web = shop()
    assert not web.learn("/", price="$2.50", **on_the_list)
    assert web.read("/p/5") == {"price": 6.5}
    links = readers_of(web.result.text)[0].read(web.page("/")).links
    assert [link.url for link in links] == [f"{SITE}/p/{n}" for n in range(8)]


def test_a_row_is_not_lost_where_its_page_lacks_the_value():
    web = shop()
    web.learn("/", name="Beacon", price="$2.50")
    web.pages["/p/5"] = "<h1>Ferry lamp</h1>"
    assert web.read("/p/5") == {"price": None}


def test_elements_that_were_pointed_at_on_a_list_and_its_saved_detail_page():
    listing, detail = shop().page("/"), shop().page("/p/1")
    examples = {"name": [listing.select("h3 a")[1]], "price": detail.select("b")}
    result = learn_site([listing, detail], examples, [listing.url, detail.url])
    assert result.items[0][1] == {"name": "Beacon", "url": f"{SITE}/p/1", "price": 2.5}
    assert result.text.startswith(f"start: {SITE}/\n") and not result.doubts


def test_an_element_settles_which_of_two_equal_texts_is_meant():
    page = Page(SITE, b'<h1>T</h1><p class="from">Oslo</p><p class="to">Oslo</p>')
    assert "town: .to" in learn_site([page], {"town": page.select(".to")}).text


def alone(body, **examples):
    result = learn_site([Page(SITE, body.encode())], {name: [text] for name, text in examples.items()})
    return [doubt.cause for doubt in result.doubts], readers_of(result.text)[0]


PROSE = "<p>" + "A long account of the place. " * 9 + "</p>"


def test_what_is_called_a_menu_is_a_margin_only_if_it_is_mostly_links():
    body = '<h1>Inn</h1><div class="menu">{}<a class="cuisine" href="/c">Thai</a></div>' + PROSE
    assert alone(body.format("Lunch from noon, dinner from six. "), cuisine="Thai")[0] == []
    assert alone(body.format('<a href="/">Home</a>'), cuisine="Thai")[0] == [Cause.BOILERPLATE]


def test_a_name_is_taken_from_the_headline_rather_than_from_a_review():
    review = '<div class="reviews"><span class="fn">Elm College</span> is fine.</div>'
    doubts, reader = alone("<h1>Elm College (EC)</h1>" + PROSE + review, name="Elm College")
    assert not doubts and reader.read(Page(SITE, b"<h1>Oak School (OS)</h1>")).items[0].values == {"name": "Oak School"}


def test_the_first_line_of_an_element_named_like_the_field_is_trusted():
    body = '<h1>Tides</h1><div class="{}">Elm Press<br>First edition</div>'
    assert alone(body.format("publisher"), publisher="Elm Press")[0] == []
    assert alone(body.format("details"), publisher="Elm Press")[0] == [Cause.UNCHECKED]


def test_a_common_class_under_a_rare_tag_is_doubted():
    heading = '<h{0}><span>[edit]</span> <span class="line">{1}</span></h{0}>'
    body = "<h1>Ada</h1>" + heading.format(2, "Career") + PROSE + heading.format(3, "Rovers")
    assert alone(body, name="Ada", team="Rovers")[0] == [Cause.UNCHECKED]


def test_a_link_to_a_kind_of_page_is_preferred_to_the_bold_type_around_it():
    body = '<h1>Inn</h1><a href="/food/all">All</a><div id="facts"><a href="/map">Map</a>{}</div>'
    _, reader = alone(body.format('<b><a href="/food/thai">Thai</a></b>'), cuisine="Thai")
    other = Page(SITE, body.format('<b>Closed</b><b><a href="/food/fish">Fish</a></b>').encode())
    assert reader.read(other).items[0].values == {"cuisine": "Fish"}


def index():
    """A category's page, with its entries under their first letters."""
    group = "<div class='group'><h3>{}</h3><ul>{}</ul></div>"
    entries = [f"<li><a href='/p/{n}'>{name} lamp</a></li>" for n, name in enumerate(NAMES)]
    groups = "".join(group.format(NAMES[n][0], "".join(entries[n : n + 3])) for n in (0, 3, 6))
    topics = "<p class='topics'><a href='/'>Lights</a> <a href='/c/{0}'>Shelf {0}</a></p>"
    pages = {f"/p/{n}": f"<h1>{name} lamp</h1>{topics.format(n)}" for n, name in enumerate(NAMES)}
    return Web(pages | {"/": f"<h1>Category: <span class='own'>Lights</span></h1><div id='index'>{groups}</div>"})


def test_a_lists_headline_joins_each_row():
    web = index()
    assert not web.learn("/", name="Anchor lamp", category="Lights")
    assert [(one["name"], one["category"]) for one in web.result.items[0]] == [(f"{n} lamp", "Lights") for n in NAMES]


def test_categories_come_from_the_rows_page_though_one_is_the_lists_headline():
    web = index()
    assert not web.learn("/", name="Anchor lamp", categories=["Lights", "Shelf 0"])
    assert web.read("/p/5")["categories"] == ["Lights", "Shelf 5"]


def test_without_examples_an_index_gives_its_entries_and_not_its_letters():
    web = index()
    assert not web.learn("/")
    assert [one["url"] for one in web.result.items[0]] == [f"{SITE}/p/{n}" for n in range(8)]


def test_the_only_link_under_a_label_is_not_taken_by_its_class():
    fact = "<table><tr><th>Maker</th><td><a class='{}' href='/by/{n}'>Firm {n}</a></td></tr></table>"
    web = blog(lambda n: fact.format("new" * (n < 7), n=NAMES[n]))
    assert not web.learn("/post/0", maker="Firm Anchor")
    assert web.read("/post/7") == {"maker": "Firm Harbour"}


def test_a_rows_address_is_the_link_with_its_name_and_not_an_action():
    row = "<li>(<a href='/log/{0}'>history</a>) <a href='/p/{0}'>{1} lamp</a> [{0}00 bytes]</li>"
    web = Web({"/": f"<ol>{''.join(row.format(n, name) for n, name in enumerate(NAMES))}</ol>"})
    web.learn("/")
    assert [one["url"] for one in web.result.items[0]] == [f"{SITE}/p/{n}" for n in range(8)]


def test_a_sections_heading_is_no_label():
    web = blog(lambda n: "<h2><span class='section-headline'>Song</span><span>[edit]</span></h2><p>It sings.</p>")
    web.learn("/post/0")
    assert web.read("/post/7") == {"title": "Harbour report"}


def test_a_value_that_all_pages_share_does_not_lose_to_whatever_comes_first():
    def body(n):
        notice = f"<a href='/fix'>{NAMES[n]} needs work</a>" * bool(n)
        return f"<div id='text'>{notice}<table><tr><th colspan=2><a href='/t'>Rovers</a></table><p>A life.</div>"

    web = blog(body)
    assert web.learn("/post/0", team="Rovers") == {"team": Cause.SAME_EVERYWHERE}
    assert web.read("/post/7") == {"team": "Rovers"}


def test_other_pages_do_not_bear_out_a_position_in_a_sentence():
    links = "<a href=a>{0} town</a> and, after many long years in the lower leagues, now plays for <a href=b>{0} FC</a>"
    web = blog(lambda n: f"<p>She was born in {links.format(NAMES[n])}.</p>")
    assert web.learn("/post/0", team="Anchor FC") == {"team": Cause.UNCHECKED}


def test_a_selector_that_matches_several_values_only_on_other_pages_is_doubted():
    web = blog(lambda n: "".join(f"<h3>{name} FC</h3>" for name in NAMES[n : n + 1 + 2 * bool(n)]))
    assert web.learn("/post/0", team="Anchor FC") == {"team": Cause.DISAGREES}
