"""Adding a site by clicks, in Chromium."""

import re
import secrets

import pytest
from support.browsing import press, see, sign_in
from support.console import Served
from support.peers import certificate, server_tls
from support.pointing import click, do, field_names, frame_of, open_for_pointing, settle
from support.project import Project
from support.web import BOOKS, Answer, data, page

from crawler.console.pages.pointing import MOST_SESSIONS


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls") / "site.pem")


@pytest.fixture(scope="module")
def console(tmp_path_factory, pem):
    folder = tmp_path_factory.mktemp("console")
    project = Project(folder, None, f"sqlite:///{folder}/data/crawler.db")
    project.env["SSL_CERT_FILE"] = str(pem)
    served = Served(project, "-s", "DOWNLOAD_DELAY=0", "-s", "RETRY_TIMES=0")
    yield served
    served.stop()
    project.close()
    assert "Traceback" not in served.log.read_text()


@pytest.fixture
def point_at(console, tab):
    sign_in(tab, console, "/new")
    return lambda url: open_for_pointing(tab, url)


@pytest.fixture
def save_and_run(console, tab):
    """Gives the values of the items that the site's first run stores."""

    def finish():
        name = f"site_{secrets.token_hex(3)}"
        tab.get_by_label("Name of the site").fill(name)
        press(tab, "Save the site")
        see(tab, ".notice", "Saved")
        console.run(name)
        return [item.values for item in console.project.stored(name)]

    return finish


def rename(tab, old, new):
    tab.locator(f".picks .name[value={old}]").fill(new)
    tab.keyboard.press("Enter")
    settle(tab)


def column(tab, name):
    place = tab.locator("#rows th").all_inner_texts().index(name) + 1
    return tab.locator(f"#rows td:nth-child({place})").all_inner_texts()


def serve_register(web, pager='<a rel="next" href="/?p={next}">Next</a>'):
    """60 rulings on three pages. Case numbers come again only on the third."""

    def answer(request):
        number = int(request.query.get("p", 1))
        rows = "".join(
            f"<tr><td>CV-{n % 40:03}</td><td>Estate of Party {n}</td><td>{n + 100}</td></tr>"
            for n in range(20 * number - 20, min(20 * number, 60))
        )
        head = "<tr><th>Case ID</th><th>Parties involved</th><th>Page count</th></tr>"
        return page(f"<table>{head}{rows}</table>{pager.format(next=number + 1) if number < 3 else ''}")

    web["/"] = answer


def test_a_paragraph_is_widened_to_the_article_and_narrowed_again(web, tab, point_at, save_and_run):
    paragraphs = [f"Paragraph {word} tells of the harbour, at some length. " * 3 for word in ("one", "two", "three")]
    body = "".join(f"<p>{text}</p>" for text in paragraphs)
    web["/"] = page(
        f'<main><h1><i class="plain">The harbour</i></h1><div class="story"><div>{body}</div></div></main><footer>Us</footer>'
    )
    frame = point_at(web.url)
    click(tab, frame, "The harbour", paragraphs[1].strip())
    see(tab, "#picks", "For the whole text, press Widen")
    for button, marked in (("Widen", "div"), ("Widen", "main"), ("Narrow", "div"), ("Narrow", "p"), ("Widen", "div")):
        do(tab, f"{button} {field_names(tab)[1]}")
        assert frame.locator("[data-picked]:not(i)").evaluate("picked => picked.localName") == marked
    (item,) = save_and_run()
    assert item["title"] == "The harbour"
    assert item["text"].split() == " ".join(paragraphs).split()


def test_a_pick_is_narrowed_to_its_part(web, tab, point_at):
    web["/"] = page("".join(f"<article><p><b>Lamp {n}</b> in brass, model {n}</p></article>" for n in range(6)))
    point_at(web.url).locator("p").first.press("Enter")
    settle(tab)
    do(tab, "Narrow name")
    assert column(tab, "name") == [f"Lamp {n}" for n in range(6)]


def test_a_key_that_loses_rows_is_seen_on_further_pages_and_changed(web, tab, point_at, save_and_run):
    serve_register(web)
    click(tab, point_at(web.url), "CV-000", "Estate of Party 0", "100")
    assert field_names(tab) == ["case_id", "parties_involved", "page_count"]
    tab.get_by_label("case_id is in the key").uncheck()
    tab.get_by_label("case_id is in the key").check()
    see(tab, "#key", "tells apart all rows")
    see(tab, "#rows", "40 rows on 2 pages")
    do(tab, "Try further pages")
    see(tab, "#key", "This key loses 20 of the 60 rows")
    see(tab, "#finish", "Save, and lose those rows")
    see(tab, "#paging", "The list ends here")
    tab.get_by_label("parties_involved is in the key").check()
    see(tab, "#key", "tells apart all rows")
    assert len(save_and_run()) == 60


def test_a_guessed_key_is_given_up_once_further_pages_show_it_wrong(web, tab, point_at, save_and_run):
    serve_register(web)
    click(tab, point_at(web.url), "CV-000", "Estate of Party 0")
    assert tab.get_by_label("case_id is in the key").is_checked()
    do(tab, "Try further pages")
    assert len(save_and_run()) == 60


def test_suggested_fields_are_renamed_retyped_removed_and_added_to(web, tab, point_at, save_and_run):
    row = "<tr><td>Room {0}</td><td>{0}0</td><td>Wing {0}</td><td><i>Open</i></td></tr>"
    head = "<tr><th>Room name</th><th>Seats</th><th>Wing</th><th>State</th></tr>"
    web["/"] = page(f"<table>{head}{''.join(map(row.format, range(1, 7)))}</table>")
    frame = point_at(web.url)
    do(tab, "Suggest fields for me")
    assert field_names(tab) == ["room_name", "seats", "wing"]
    assert tab.get_by_label("Type of seats").input_value() == "int"
    rename(tab, "room_name", "seats")
    see(tab, "#error", "Another field is named seats")
    rename(tab, "room_name", "room")
    tab.get_by_label("Type of room").select_option("date")
    see(tab, "#picks", "room would be left empty")
    tab.get_by_label("Type of room").select_option("text")
    tab.get_by_label("Type of seats").select_option("text")
    do(tab, "Remove wing")
    click(tab, frame, "Open")
    tab.locator(".picks .name[value=state]").fill("status")  # and straight on to saving
    assert {"status": "Open", "room": "Room 3", "seats": "30"} in save_and_run()


@pytest.mark.parametrize(
    ("pager", "link", "written"),
    [
        ('<a href="/?p={next}">Deeper in</a>', "Deeper in", "Deeper in"),
        ('<a href="/?p={next}">{next}</a>', "2", "{param: p}"),
    ],
)
def test_the_paging_is_switched_off_and_pointed_at(web, tab, point_at, pager, link, written):
    serve_register(web, pager)
    frame = point_at(web.url)
    click(tab, frame, "Estate of Party 0")
    tab.get_by_label("Paging").select_option("Count up a page number")
    see(tab, "#paging", "repeats an earlier page")
    tab.get_by_label("The site file's next").fill("{parm: p}")
    tab.keyboard.press("Enter")
    see(tab, "#error", "parm")
    tab.get_by_label("Paging").select_option("Only this page")
    settle(tab)
    assert "next:" not in tab.locator("#draft").inner_text()
    press(tab, "Click the next link")
    click(tab, frame, link)
    see(tab, "#draft", written)
    do(tab, "Try further pages")
    see(tab, "#rows", "60 rows on 3 pages")


def test_a_dead_link_does_not_block_the_rows_own_pages(web, tab, point_at):
    web.stock(range(1, 6))
    web["/book/1"] = None
    click(tab, point_at(f"{web.url}/shelf/1"), "No. 1")
    do(tab, "The row's own page")
    see(tab, "#picks", "another row's page")
    assert tab.locator("#picks .problems li").count() == 1
    click(tab, frame_of(tab, "row"), "£2.25")
    assert column(tab, "price") == ["not read", "2.25", "3.25", "4.25", "5.25"]


def test_json_is_picked_by_clicks_and_its_api_key_shows_nowhere(web, tab, point_at, save_and_run):
    def shop(n):
        return {"id": n, "rank": n, "name": f"Shop {n}", "genre": ["tea", "maps"][: n % 2 + 1], "fax": n == 3 or None}

    def answer(request):
        number = int(request.query.get("page", 1))
        shops = [shop(n) for n in range(4 * number - 3, 4 * number + 1)] if number < 4 else []
        return data({"town": "Hull", "results": shops, "self": web.url + request.target})

    web["/api"] = answer
    frame = point_at(f"{web.url}/api?api_key=hunter2hunter2&page=1")
    frame.get_by_text("rank: 1", exact=True).locator("span").click()
    click(tab, frame, '"Shop 2"', '"Shop 4"', '"tea"', "true", '"Hull"')
    assert field_names(tab) == ["rank", "name", "genre", "fax", "town", "id"]
    assert frame.locator("[data-picked]").all_inner_texts() == ['"Hull"', "1", '"tea"', '"Shop 2"', "true"]
    rename(tab, "rank", "place")
    see(tab, "#draft", "place: {jmes: rank}")
    assert "hunter2" not in tab.content() + tab.frames[1].content()
    items = save_and_run()
    assert len(items) == 12
    assert {"place": 3, "name": "Shop 3", "genre": ["tea", "maps"], "fax": True, "town": "Hull", "id": 3} in items


def test_a_short_key_is_hidden_in_an_error_too(web, console):
    reply = console.post("/new", 422, url=f"{web.url}/nothing?key=abc12")
    assert "abc12" not in re.search(r'role="alert">.*404.*', reply.text)[0]


def test_a_feed_is_picked_by_clicks(web, tab, point_at):
    entries = "".join(f"<item><title>Post {n}</title><link>{web.url}/{n}</link></item>" for n in range(5))
    feed = f'<?xml version="1.0"?><rss><channel><title>Blog</title>{entries}</channel></rss>'
    web["/feed"] = Answer(feed, headers={"Content-Type": "application/rss+xml"})
    click(tab, point_at(f"{web.url}/feed"), "<title>Post 1")
    assert column(tab, "title") == [f"Post {n}" for n in range(5)]


def test_an_https_page_is_shown_with_its_styles_from_another_host(new_web, pem, tab, point_at, save_and_run):
    shop = new_web(tls=server_tls(pem))
    static = new_web("127.0.0.2", tls=server_tls(pem))
    rows = "".join(f"<li><h2>Lamp {n}</h2></li>" for n in range(5))
    shop["/"] = page(f"<ul>{rows}</ul>", f'<link rel="stylesheet" href="//127.0.0.2:{static.port}/css/shop.css">')
    static["/css/shop.css"] = Answer('@import "type.css";', headers={"Content-Type": "text/css"})
    static["/css/type.css"] = Answer("h2 { color: rgb(1, 2, 3) }", headers={"Content-Type": "text/css"})
    frame = point_at(shop.url)
    assert frame.locator("h2").first.evaluate("h2 => getComputedStyle(h2).color") == "rgb(1, 2, 3)"
    assert static.take_targets() == ["/css/shop.css", "/css/type.css"]
    click(tab, frame, "Lamp 1")
    assert sorted(item["title"] for item in save_and_run()) == [f"Lamp {n}" for n in range(5)]


def test_values_are_picked_renamed_and_removed_by_keyboard(web, console, tab):
    web.stock(range(1, 5))
    sign_in(tab, console, "/new")
    tab.locator("input[name=url]:focus").wait_for()  # autofocus may come after the load event
    tab.keyboard.type(f"{web.url}/book/1\n")
    frame_of(tab, "list").locator("h1").focus()
    for key in ("Enter", "Tab", "Enter"):
        tab.keyboard.press(key)
    see(tab, "#draft", "price")
    tab.keyboard.press("Escape")
    tab.keyboard.press("Control+a")
    tab.keyboard.type("book name\n")
    see(tab, "#draft", "book_name: h1")
    tab.get_by_label("Remove price").press("Enter")
    tab.locator("#draft").filter(has_not_text="price").wait_for()


def test_links_are_named_by_what_they_are_and_a_list_is_renamed_as_one(web, tab, point_at):
    def post(n):
        tags = ", ".join(f'<a rel="tag" href="/tag/{tag}">{tag}</a>' for tag in ("salt", "rope", "fog")[: n % 3 + 1])
        return f'<article><h2>Post {n}</h2><p><a rel="author" href="/by/{n}">Writer {n}</a></p><p>{tags}</p></article>'

    web["/"] = page("".join(map(post, range(1, 7))))
    first = point_at(web.url).locator("article").first
    for text in ("Post 1", "Writer 1", "salt", "rope"):
        first.get_by_text(text).click()
    see(tab, ".picks li", "salt, rope")
    assert field_names(tab) == ["title", "author", "tag"]
    tab.get_by_label("Name for salt").fill("topic")
    tab.keyboard.press("Enter")
    see(tab, "#draft", re.compile("topic: .*many: true"))
    assert "tag:" not in tab.locator("#draft").inner_text()


def test_a_second_blog_gets_a_free_name_and_fitting_columns(web, console, tab, point_at):
    post = '<article><h2><a href="/{0}">Post {0}</a></h2><p class="post-author__name">Writer {0}</p></article>'
    web["/"] = page("".join(map(post.format, range(1, 10))))
    for n in range(1, 10):
        web[f"/{n}"] = page(f'<h1>Post {n}</h1><p class="taxonomy-category"><a rel="tag" href="/c">Topic {n}</a></p>')
    console.project.web = web
    console.project.site(BOOKS)
    posts = point_at(web.url)
    for text in ("Post 2", "Writer 2"):
        posts.get_by_text(text).click()
    press(tab, "The row's own page")
    frame_of(tab, "row").get_by_text("Topic 2").click()
    see(tab, "#rows td", "not read")
    assert tab.locator("#rows th").all_inner_texts() == ["title", "author", "category", "url"]
    assert tab.get_by_label("Name of the site").input_value() == "shop_2"


def test_a_click_in_another_row_is_read_in_each_and_entries_side_by_side_can_be_split(web, tab, point_at):
    flat = (
        "<article><h2>Flat {0}</h2><b>£{0}00</b><i>Street {0}</i><ul><li>{0} rooms</li><li>{0}5 m²</li></ul></article>"
    )
    web["/"] = page("".join(map(flat.format, range(1, 7))))
    flats = point_at(web.url)
    for text in ("Flat 2", "Flat 3", "£200", "Street 1"):
        flats.get_by_text(text).click()
    see(tab, "#rows td", "Street 6")
    assert tab.locator(".picks li").count() == 3
    flats.get_by_text("2 rooms").click()
    see(tab, "#picks", "For all of them, click one more")
    flats.get_by_text("25 m²").click()
    see(tab, "#rows td", "6 rooms, 65 m²")
    press(tab, "Split text_2")
    see(tab, "#rows td", re.compile("^65 m²$"))
    last = tab.locator("#rows tr").last.locator("td").all_inner_texts()
    assert last == ["Flat 6", "600.0", "Street 6", "6 rooms", "65 m²"]


def test_a_draft_that_has_been_closed_opens_in_the_editor(web, console, tab, point_at):
    web.stock(range(3))
    frame = point_at(f"{web.url}/book/1?api_key=hunter2hunter2")
    click(tab, frame, "Book 1")
    for _ in range(MOST_SESSIONS):
        console.post("/new", url=f"{web.url}/book/2")
    frame.get_by_text("£1.25").click()
    see(tab, "#results", "as you left it")
    assert "title: h1" in tab.get_by_label("The site file").input_value()
    assert not any("hunter2" in file.read_text() for file in console.project.folder.glob("data/console/drafts/*"))


def test_dates_in_digits_are_read_in_the_order_that_the_page_shows(web, tab, point_at):
    days = ["3/4/2025", "3/13/2025", "5/6/2025"]
    web["/api"] = data([{"name": f"Case {n}", "day": day} for n, day in enumerate(days)])
    frame = point_at(f"{web.url}/api")
    click(tab, frame, '"3/4/2025"')
    assert column(tab, "day") == ["2025-03-04", "2025-03-13", "2025-05-06"]
    do(tab, "Remove day")
    do(tab, "Suggest fields for me")
    tab.get_by_label("Type of day").select_option("date")
    settle(tab)
    assert column(tab, "day") == ["2025-03-04", "2025-03-13", "2025-05-06"]
