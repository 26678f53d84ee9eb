"""The console as a user meets it, in Chromium."""

import re
import threading
from urllib.parse import urlsplit

from support.browsing import press, see, sign_in
from support.pointing import frame_of, open_for_pointing
from support.project import values
from support.web import BOOKS, Answer, page

from crawler.demo.shop import PRODUCTS, page_at

PICTURE = b'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"><script>fetch("/from-svg")</script></svg>'
MARKUP = "<img src=/from-value onerror=alert(1)><script>alert(2)</script>"


def serve_the_practice_shop(web, redesign=lambda text: text):
    def answer(request):
        found = page_at(request.target, web.port)
        return Answer(redesign(found.text), found.status, {"Content-Type": f"{found.media_type}; charset=utf-8"})

    for path in ("/", "/shop.css", *(product.path + ending for product in PRODUCTS for ending in ("", ".svg"))):
        web[path] = answer


def test_the_practice_shop_is_added_by_clicks_crawled_and_mended(project, web, serve, tab):
    serve_the_practice_shop(web)
    console = serve("-s", "DOWNLOAD_DELAY=0")
    sign_in(tab, console)
    press(tab, "Add your first site")
    shop = open_for_pointing(tab, web.url)
    shop.get_by_text("Barrel Cactus").click()
    shop.get_by_text("$12.00").click()
    see(tab, "#rows tr", re.compile(r"Kentia Palm\s*89"))
    press(tab, "The row's own page")
    own = frame_of(tab, "row")
    for text in ("January 23, 2025", "sun", "easy"):
        own.get_by_text(text, exact=True).click()
    see(tab, "#rows tr", re.compile(r"2025-01-23\s*sun, easy"))
    press(tab, "Save the site")
    press(tab, "Make the first run")
    see(tab, "#heading .outcome", "ok")
    stored = [{name: item.values[name] for name in ("name", "price", "added", "tag")} for item in project.stored()]
    expected = [{"name": p.name, "price": p.price, "added": str(p.added), "tag": list(p.tags)} for p in PRODUCTS]
    assert sorted(stored, key=lambda item: item["added"]) == expected
    assert len((project.folder / "sites/shop.yaml").read_text().splitlines()) < 18

    serve_the_practice_shop(web, lambda text: text.replace('class="price"', 'class="cost"').replace("$89.00", "$79.00"))
    press(tab, "Run now: shop")
    see(tab, "#heading .outcome", "degraded")
    see(tab, "table.held", "18.5")
    assert "--accept" not in tab.locator("main").inner_text()
    press(tab, "Find a repair")
    see(tab, ".diff .ok", "cost")
    press(tab, "Apply the repair")
    press(tab, "Store these values")
    see(tab, ".notice", "1 of 12 items changed")
    assert 79 in values([item.values for item in project.stored()], "price")
    press(tab, "Run now: shop")
    see(tab, "#heading .outcome", "ok")

    tab.get_by_role("link", name="Items").click()
    tab.get_by_label("Search").fill("kentia")
    tab.keyboard.press("Enter")
    tab.wait_for_url(re.compile("q=kentia"))
    press(tab, "Open")
    tab.get_by_role("img", name="price over time, between 79.0 and 89.0").wait_for()
    tab.get_by_text("Show the page").click()
    tab.frame_locator("iframe").get_by_text("As tall as a door").wait_for()


def hostile_page(other):
    head = f"""
    <base href="/" target="_top"><meta http-equiv="refresh" content="600;url={other}/refresh">
    <link rel="stylesheet" href="/looks.css"><link rel="prefetch" href="{other}/prefetch"><link rel="icon" href="{other}/icon">
    <script src="{other}/script.js"></script><script>top.document.title = "taken"; fetch("{other}/fetch")</script>
    <style>p::after {{ content: "</sty" "le>" }} u {{ background: u\\72l({other}/escaped) }} s {{ background: image-set("{other}/set" 1x) }}</style>"""
    body = f"""
    <h1 onclick="top.document.title = 'taken'">Lamp</h1><p>{MARKUP.replace("<", "&lt;")}</p><u>u</u><s>s</s>
    <img id="picture" src="/lamp.svg" srcset="{other}/srcset 2x" onload="top.document.title = 'taken'">
    <a id="link" href="javascript:top.document.title='taken'" ping="{other}/ping">link</a><a id="away" href="{other}/away">away</a>
    <iframe src="{other}/frame" srcdoc="<script>top.document.title = 'taken'</script>"></iframe><object data="{other}/object"></object>
    <video src="{other}/video" poster="{other}/poster" autoplay></video><table background="{other}/table"><tr><td>cell</table>
    <form action="{other}/form" method="post"><button id="send" formaction="{other}/button">send</button></form>
    <svg onload="top.document.title = 'taken'"><use href="{other}/use#x"/><style><![CDATA[</style><img src="{other}/cdata">]]></style></svg>
    <noscript><p title="</noscript><b onmouseover=alert(1)>"></noscript><span data-sitewright="0">forged</span>"""
    return page(body, head)


def test_a_page_full_of_scripts_runs_none_and_the_browser_asks_for_nothing(project, web, new_web, serve, tab):
    other = new_web()
    web["/"] = hostile_page(other.url)
    web["/looks.css"] = Answer(
        '@import "more.css"; h1 { background: url(lamp.svg) }', headers={"Content-Type": "text/css"}
    )
    web["/more.css"] = Answer("h1 { color: rgb(1, 2, 3) }", headers={"Content-Type": "text/css"})
    web["/lamp.svg"] = Answer(PICTURE, headers={"Content-Type": "image/svg+xml"})
    project.site("start: URL/\npages: {lamp: {fields: {name: p, link: {css: '#link', attr: href}}}}")
    project.crawl()
    console, sent, dialogs = serve(), [], []
    tab.on("response", lambda response: sent.append(response.url))
    tab.on("dialog", lambda dialog: dialogs.append(dialog.message) or dialog.dismiss())

    def check(frame):
        assert frame.locator("h1").evaluate("h1 => getComputedStyle(h1).color") == "rgb(1, 2, 3)"
        frame.locator("#picture[src]").wait_for()
        assert frame.locator("#picture").evaluate("async img => (await img.decode(), img.naturalWidth)") == 7
        for selector in ("h1", "#link", "#away", "#send"):
            frame.locator(selector).click()
        assert (
            frame.locator("script, iframe, object, meta, base, link, [onclick], [onload], [onmouseover]").count() == 0
        )
        assert "Sitewright" in tab.title() and tab.url.startswith(console.url)

    sign_in(tab, console, "/new")
    frame = open_for_pointing(tab, web.url)
    frame.locator("p").first.click()
    see(tab, "#rows td", MARKUP)
    check(frame)
    tab.goto(f"{console.url}/sites/shop/items")
    see(tab, "td", MARKUP)
    press(tab, "Open")
    see(tab, "h2", MARKUP)
    assert tab.locator("main img, main script, a[href^=javascript]").count() == 0
    tab.get_by_text("Show the page").click()
    check(tab.frame_locator("iframe"))
    assert not dialogs and not other.requests
    assert {urlsplit(url).port for url in sent if not url.startswith("data:")} == {console.port}
    assert all("Sitewright" in request.headers["User-Agent"] for request in web.requests)
    assert {request.path for request in web.seen()} == {"/", "/looks.css", "/more.css", "/lamp.svg"}


def test_another_site_can_neither_act_nor_read_nor_frame(project, web, serve, tab):
    project.site(BOOKS)
    console = serve()
    sign_in(tab, console)
    home = tab.url  # which another site could not even know
    web["/"] = page(f"""<iframe src="{home}"></iframe>
        <form method="post" action="{home}sites/shop/runs"><button>Win a prize</button></form>""")
    assert "token" not in tab.url and tab.evaluate("document.cookie") == ""
    assert tab.evaluate("() => { const s = document.createElement('script'); s.text = 'window.ran = 1'; document.body.append(s); return window.ran }") is None  # fmt: skip
    tab.goto(web.url)
    assert "shop" not in tab.frames[1].content()
    attempt = "url => fetch(url, {credentials: 'include'}).then(answer => answer.text(), () => 'refused')"
    assert tab.evaluate(attempt, home) == "refused"
    press(tab, "Win a prize")
    see(tab, "body", "no requests from other sites")
    assert console.ask("POST", "/api/sites/shop/stop").status == 409 and console.status()["state"] == "never run"


def test_other_ports_get_no_cookie_and_the_plain_address_leads_home(project, web, serve, tab):
    web.stock(range(2))
    project.site(BOOKS)
    project.crawl()
    console = serve()
    sign_in(tab, console, "/sites/shop/items")
    secret = urlsplit(tab.url).path.split("/")[1]
    press(tab, "Open")
    web.requests.clear()
    tab.locator(".values a").click()
    see(tab, "h1", "Book")
    sent = "".join(str(request.headers) for request in web.requests)
    assert web.requests and "Cookie" not in sent and secret not in sent
    tab.goto(f"{console.url}/timetable")
    see(tab, "h1", "Timetable")


def test_pictures_come_at_the_sites_pace_into_a_page_that_is_in_use(web, serve, tab):
    released = threading.Event()
    picture = Answer(PICTURE, headers={"Content-Type": "image/svg+xml"})
    web["/"] = page("<h1>Lamp</h1><p style='background: url(/3.svg)'>Brass</p><img src=/1.svg><img src=/2.svg>")
    web["/1.svg"], web["/3.svg"] = picture, picture
    web["/2.svg"] = lambda request: released.wait(60) and picture
    sign_in(tab, serve(), "/new")
    frame = open_for_pointing(tab, web.url)
    frame.locator("h1").click()
    released.set()
    frame.locator("p[style*='image/svg']").wait_for()
    frame.locator("img[src]").nth(1).wait_for()
    assert frame.locator("h1[data-picked]").count() == 1
    assert [request.path for request in web.seen()] == ["/", "/1.svg", "/2.svg", "/3.svg"]
    assert web.seen()[-1].time - web.seen()[0].time > 3 * 0.5 - 0.2
