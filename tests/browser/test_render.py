"""`render`, in a real Chromium."""

import asyncio
import threading
from itertools import pairwise

import pytest
from aiohttp import web as server
from support.peers import LEAVES, assert_nowhere, in_turn, leaves_read, reasons, serve_leaves
from support.project import values
from support.servers import free_port, need
from support.web import Answer, data, links, moved, page

pytest.importorskip("scrapy_playwright")

SCRIPT = {"Content-Type": "text/javascript"}
DRAW = "const draw = text => document.body.insertAdjacentHTML('beforeend', `<h1>${text}</h1>`);"


@pytest.fixture(autouse=True)
def _chromium():
    need("chromium")


def scripted(script, body="", head=""):
    return page(f"{body}<script>{DRAW}{script}</script>", head)


def rendered_leaves(render):
    return LEAVES.replace("leaf: {", f"leaf: {{render: {render}, ")


def test_pages_as_scripts_leave_them(project, web, new_web):
    elsewhere = new_web("127.0.0.2")
    web["/app.js"] = Answer("function captcha() { draw('shared') }", headers=SCRIPT)
    web["/api"] = lambda request: data(f"{request.method} {request.body.decode()} {request.headers['X-Token']}")
    web["/old-api"], web["/new-api"] = moved("/new-api"), data("moved")
    web["/hop"], web["/deep/end"] = moved("/deep/end"), scripted("draw(location.pathname)")
    ask = "fetch('{}', {}).then(answer => answer.json()).then(draw)".format
    uses_app = scripted(
        "captcha()".replace("captcha", "window['capt' + 'cha']"), head='<script src="/app.js"></script>'
    )
    leaves = {
        "one": uses_app,
        "two": uses_app,
        "post": scripted(ask("/api", "{method: 'POST', body: 'q=1', headers: {'X-Token': 't'}}"), '<img src="/pic">'),
        "redirected-data": scripted(ask("/old-api", "{}")),
        "navigates": scripted("location.href = '/hop'"),
        "gbk": Answer(scripted("draw('汉字汉字')", head='<meta charset="gbk">').encode("gbk")),
        "leaves-scope": scripted(f"location.href = '{elsewhere.url}/'"),
        "blocked": scripted("draw('capt' + 'cha')"),
    }
    serve_leaves(web, leaves)
    project.site(rendered_leaves("{wait_for: h1}"), retries=0, concurrency=8, ban="captcha")
    project.crawl(exits=3)
    assert leaves_read(project) == {
        "one": "shared",
        "two": "shared",
        "post": "POST q=1 t",
        "redirected-data": "moved",
        "deep/end": "/deep/end",
        "gbk": "汉字汉字",
    }
    assert reasons(project) == {"blocked": "blocked: the page matches http.ban"}
    assert len(web.seen("/app.js")) == len(web.seen("/one")) == 1
    assert not web.seen("/pic") and not elsewhere.requests


def test_a_pages_requests_keep_the_proxy_delay_headers_and_login(project, web, new_proxy):
    proxy = new_proxy()
    web["/login"] = lambda request: (
        moved("/home", headers={"Set-Cookie": ["sid=member; HttpOnly", "csrf=token"]})
        if request.body == b"pw=open-sesame"
        else page('<form method="post"><input name="pw"></form>')
    )
    web["/home"] = page("Welcome")
    web["/api"] = lambda request: Answer('"ok"', headers={"Set-Cookie": "from_api=1"})
    web["/"] = scripted(
        "document.cookie = 'by_script=1'; fetch('/api').then(() => fetch('/api?again')).then(() => {"
        "draw(document.cookie.split('; ').sort().join(' ')); document.cookie = 'late=1';"
        "document.body.insertAdjacentHTML('beforeend', '<a class=me href=/plain>on</a>') })"
    )
    web["/plain"] = lambda request: page(f"<h1 class=me>{' '.join(sorted(request.headers['Cookie'].split('; ')))}</h1>")
    project.env["PW"] = "open-sesame"
    project.site(
        """
        start: URL/
        login: {url: URL/login, form: {pw: "${PW}"}, check: .me}
        pages:
          app: {render: true, fields: {h: h1}, follow: {css: a, page: plain}}
          plain: {fields: {h: h1}}
        """,
        delay=0.2,
        proxies=[proxy.url],
        headers="{X-Key: k}",
        cookies="{own: c}",
        user_agent="Tester/1",
    )
    project.crawl("-L", "DEBUG")
    assert leaves_read(project) == {
        "": "by_script=1 csrf=token from_api=1 own=c",
        "plain": "by_script=1 csrf=token from_api=1 late=1 own=c sid=member",
    }
    assert {"sid=member", "by_script=1"} <= set(web.seen("/api")[0].headers["Cookie"].split("; "))
    sent = {(each.headers["Via"], each.headers["X-Key"], each.headers["User-Agent"]) for each in web.requests}
    assert sent == {(str(proxy.port), "k", "Tester/1")}
    assert web.requests[-1].time - web.requests[0].time > 0.19 * (len(web.requests) - 1)
    assert min(b.time - a.time for a, b in pairwise(web.seen("/api"))) > 0.1
    assert_nowhere(project, "open-sesame")


@pytest.mark.parametrize(
    ("robots", "headers", "options", "waits"),
    [
        ("", {}, [], False),
        ("User-agent: *\nCrawl-delay: 0.5", {}, [], True),
        ("", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}, [], True),
        ("", {}, ["-s", "DOWNLOAD_DELAY=0.5"], True),
    ],
)
def test_a_pages_requests_wait_only_for_a_delay_that_someone_asked_for(project, web, robots, headers, options, waits):
    web["/robots.txt"] = robots
    web["/api"] = Answer("{}", headers=headers)
    web["/"] = scripted("(async () => { for (let n = 0; n < 8; n++) await fetch('/api?' + n); draw('done') })()")
    project.write(
        "sites/shop.yaml", f"start: {web.url}/\npages: {{p: {{render: {{wait_for: h1}}, fields: {{h: h1}}}}}}"
    )
    assert values(project.crawl(*options), "h") == ["done"]
    least_gap = min(b.time - a.time for a, b in pairwise(web.seen("/api")))
    assert (least_gap > 0.3) == waits


def test_scrolling_and_a_counted_list_that_ends(project, web):
    more = "let n = 0; const more = () => fetch('/more?' + ++n).then(answer => answer.json()).then(draw);"
    style = "<style>h1 {height: 3000px}</style>"
    web["/more"] = lambda request: data(request.target.partition("?")[2])
    web["/list"] = scripted(more + "more(); onscroll = () => scrollY + 1000 > n * 3000 && more()", head=style)
    web["/list?page=2"] = scripted("setInterval(() => fetch('/more?poll'), 100)")
    project.site(
        "start: URL/list\n"
        "pages: {p: {render: {wait_for: h1, scroll: 2}, rows: h1, fields: {h: h1}, next: {param: page}}}",
        timeout=3,
    )
    assert values(project.crawl(), "h") == ["1", "2", "3"]
    assert "ERROR" not in project.output


def test_a_rendered_page_is_read_whole_and_afresh_though_its_html_is_unchanged(project, web):
    shell = Answer(scripted("fetch('/api').then(answer => answer.json()).then(draw)"), headers={"ETag": '"1"'})
    web["/app"] = lambda request: Answer("", 304) if request.headers["If-None-Match"] else shell
    web["/"], web["/api"] = links("/app"), in_turn(data("old"), data("new"))
    project.site(rendered_leaves("true") + "incremental: {refresh: 0.1s}", first_bytes=120)
    assert project.crawl() + project.crawl() == [{"h": "old"}, {"h": "new"}]


def chain(web, pages):
    """Pages that are drawn one after the other, as each links to the next."""
    for number, html in enumerate(pages):
        web[f"/{number}"] = html + f"<a href='/{number + 1}'></a>" * (number + 1 < len(pages))
    return "start: URL/0\npages: {p: {render: {wait_for: h1}, fields: {h: h1}, follow: a}}"


def test_no_page_finds_what_an_earlier_one_left_in_its_tab(project, web, new_web):
    look_and_write = """(async () => {
        const found = [localStorage.length, sessionStorage.length, name.length, (await indexedDB.databases()).length,
            (await caches.keys()).length, (await navigator.serviceWorker.getRegistrations()).length,
            !(await (await navigator.storage.getDirectory()).keys().next()).done,
            (await navigator.storageBuckets.keys()).length, 'left' in Object.prototype];
        const write = () => { localStorage.a = sessionStorage.a = name = 'left' };
        write(); onpagehide = write; setInterval(write, 1);
        indexedDB.open('left'); await caches.open('left'); Object.prototype.left = 0;
        await (await navigator.storage.getDirectory()).getFileHandle('left', {create: true});
        await navigator.storageBuckets.open('left');
        await ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, '/worker.js').catch(() => {});
        report(found.map(Number).join(''));
    })()"""
    widget = new_web("127.0.0.2")
    widget["/"] = page(f"<script>const report = text => parent.postMessage(text, '*'); {look_and_write}</script>")
    web["/worker.js"] = widget["/worker.js"] = Answer("onfetch = () => {}", headers=SCRIPT)
    own = scripted(f"const report = draw; {look_and_write}")
    framed = scripted("onmessage = event => draw(event.data)", f"<iframe src='{widget.url}/'></iframe>")
    project.site(chain(web, [own, own, own, framed, framed]))
    assert values(project.crawl(), "h") == ["0" * 9] * 5


def test_the_data_that_pages_share_is_fetched_as_its_cache_headers_say(project, web):
    rules = {"menu": {"Cache-Control": "max-age=600"}, "stock": {"Cache-Control": "no-cache, max-age=600"}, "plain": {},
             "basket": {"Cache-Control": "max-age=600", "Vary": "Cookie"}, "user": {"Cache-Control": "max-age=600"}}  # fmt: skip
    for name, headers in rules.items():
        web[f"/api/{name}"] = Answer("{}", headers=headers)
    asks = "".join(f"fetch('/api/{name}')," for name in rules if name != "user")
    asks += "fetch('/api/user', {headers: {'X-Page': location.pathname}})"
    project.site(chain(web, [scripted(f"Promise.all([{asks}]).then(() => draw(location.pathname))")] * 3))
    assert len(project.crawl()) == 3
    assert [len(web.seen(f"/api/{name}")) for name in rules] == [1, 3, 3, 3, 3]


def test_a_page_that_is_never_drawn_fails_alone_and_says_why(project, web):
    web["/robots.txt"] = "User-agent: *\nDisallow: /private"
    scripts = {
        "loops": "for (;;);",
        "forbidden": "fetch('/private').then(draw)",
        "fine": "setTimeout(draw, 99, 'late')",
    }
    serve_leaves(web, {name: scripted(script) for name, script in scripts.items()})
    project.site(rendered_leaves("{wait_for: h1}"), timeout=4, retries=0)
    assert values(project.crawl(exits=3), "h") == ["late"]
    assert "timeout" in reasons(project)["loops"]
    assert "wait_for 'h1'" in reasons(project)["forbidden"] and "robots.txt" in reasons(project)["forbidden"]
    assert not web.seen("/private")


@pytest.mark.parametrize("render", ["{block: /beacon$}", "{block: /beacon$, wait_for: h1}"])
def test_a_page_whose_own_site_fails_to_give_its_data_is_not_read_with_defaults(project, web, new_web, render):
    elsewhere = new_web("127.0.0.2")
    web["/api/down"] = web["/api/beacon"] = elsewhere["/api"] = Answer("", 500)
    web["/api/anonymous"] = Answer("", 401)
    web["/api/flaky"] = in_turn(*[Answer("", 500)] * 3, data("In stock"))
    asks = "fetch('{}').then(answer => answer.json()).then(text => stock.textContent = text)".format
    leaves = {name: asks(f"/api/{name}") for name in ("down", "flaky", "anonymous", "beacon")}
    leaves |= {"foreign": asks(f"{elsewhere.url}/api")}
    serve_leaves(web, {name: scripted(script, "<h1 id=stock>Sold out</h1>") for name, script in leaves.items()})
    project.site(rendered_leaves(render))
    project.crawl(exits=3)
    assert leaves_read(project) == {"flaky": "In stock"} | dict.fromkeys(("anonymous", "beacon", "foreign"), "Sold out")
    assert "/api/down (HTTP 500)" in reasons(project)["down"]
    assert not web.seen("/api/beacon")


def test_a_page_is_read_when_its_scripts_have_come_to_rest_or_never_do(project, web):
    work = "const work = time => { for (const end = Date.now() + time; Date.now() < end;); };"
    slow = "setTimeout(() => { work(1200); setTimeout(draw, 100, 'slow') })"
    restless = "draw('restless'); setInterval(work, 150, 60)"
    serve_leaves(web, {"slow": scripted(work + slow), "restless": scripted(work + restless)})
    project.site(rendered_leaves("true"))
    assert values(project.crawl(), "h") == ["restless", "slow"]


def test_a_page_that_a_failing_script_leaves_blank_fails_with_that_error(project, web):
    serve_leaves(web, {"blank": scripted("missing.x; draw('never')"), "drawn": scripted("draw('fine'); missing.x")})
    project.site(rendered_leaves("true"))
    assert values(project.crawl(exits=3), "h") == ["fine"]
    assert "ReferenceError: missing is not defined" in reasons(project)["blank"]


@pytest.fixture
def echo():
    """A web socket server. Gives its port, and the requests that it has seen."""
    seen, port, loop = [], free_port(), asyncio.new_event_loop()

    async def talk(request):
        seen.append(request)
        if request.path == "/robots.txt":
            return server.Response(text="User-agent: *\nDisallow: /private")
        socket = server.WebSocketResponse(protocols=["chat"])
        await socket.prepare(request)
        async for message in socket:
            await socket.send_str(f"{message.data} {request.headers.get('X-Key')} {request.cookies.get('by_script')}")
        return socket

    running = loop.run_until_complete(_listen(loop, talk, port))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield port, seen
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    running.close()
    loop.close()


async def _listen(loop, handler, port):
    return await loop.create_server(server.Server(handler), "127.0.0.1", port)


def test_web_sockets_go_through_the_downloader_and_chromium_itself_reaches_nothing(project, web, echo):
    port, seen = echo
    address = f"ws://127.0.0.1:{port}"
    web["/worker.js"] = Answer(f"new WebSocket('{address}/from-worker').onclose = () => postMessage(1)", headers=SCRIPT)
    web["/"] = scripted(
        f"document.cookie = 'by_script=1'; new WebSocket('{address}/private');"
        f"const socket = new WebSocket('{address}/live', 'chat'); socket.onmessage = event => draw(event.data);"
        "socket.onopen = () => new Worker('/worker.js').onmessage = () => socket.send('hi')"
    )
    project.site("start: URL/\npages: {p: {render: {wait_for: h1}, fields: {h: h1}}}", headers="{X-Key: k}", timeout=10)
    assert values(project.crawl(), "h") == ["hi k 1"]
    assert sorted(request.path for request in seen) == ["/live", "/robots.txt"]


def test_without_the_extra_the_message_names_it(project):
    project.site(rendered_leaves("true"))
    project.write("path/sitecustomize.py", "import sys; sys.modules['scrapy_playwright'] = None")
    project.env["PYTHONPATH"] = "path"
    project.run("crawl", "shop", exits=2)
    assert "pip install '.[browser]'" in project.output


def test_without_a_browser_the_message_comes_before_any_request(project, web, tmp_path):
    web["/"] = links()
    project.site(rendered_leaves("true"))
    project.env |= {"PATH": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    project.run("crawl", "shop", exits=2)
    assert "shop.yaml:4" in project.output and "playwright install chromium" in project.output
    assert not web.requests
