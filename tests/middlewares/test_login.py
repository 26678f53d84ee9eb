from urllib.parse import parse_qsl

import pytest
from support.peers import BINARY, LEAVES, assert_nowhere, heading, in_turn, leaves_read, reasons
from support.project import wait_until
from support.web import Answer, data, links, moved, page

from crawler.documents import forms
from crawler.documents.page import Page

PASSWORD = "p@ss w&rd/1"
FORM = page(
    '<form action="/search"><input name="user"></form><form method="post" action="/session"><input name="user">'
    '<input type="password" name="pw"><input type="hidden" name="csrf" value="t0k"><button>Log in</button></form>'
)
LOGIN = 'login: {url: URL/login, form: {user: ann, pw: "${PW}"}, check: .me}'
NAMES = [str(number) for number in range(12)]


class Club:
    """A site whose sessions last for a few requests, after which it answers with `refusal`."""

    def __init__(self, project, refusal):
        self.uses, self._refusal, self._web = {}, refusal, project.web
        self._web.pages |= {
            "/login": FORM,
            "/login/": FORM,
            "/session": self._log_in,
            "/home": page("<i class=me>ann</i>"),
        }
        self.serve("/", links(*NAMES))
        for name in NAMES:
            self.serve(f"/{name}", heading(name))
        project.env["PW"] = PASSWORD

    def serve(self, path, content):
        def for_members(request):
            if self.uses.get(cookie := request.headers["Cookie"], 99) >= 6:
                return self._refusal
            self.uses[cookie] += 1
            return content.replace("<body>", "<body><i class=me>ann</i>") if isinstance(content, str) else content

        self._web[path] = for_members

    def _log_in(self, request):
        if dict(parse_qsl(request.body.decode())) != {"user": "ann", "pw": PASSWORD, "csrf": "t0k"}:
            return FORM
        self.uses[cookie := f"sid={len(self.uses)}"] = 0
        return moved("/home", headers={"Set-Cookie": cookie})


@pytest.mark.parametrize(
    ("refusal", "site"),
    [
        pytest.param(heading("Please log in"), LOGIN, id="a page without the check"),
        pytest.param(Answer(heading("Members only"), 403), LOGIN, id="403"),
        pytest.param(moved("/login?next=1"), LOGIN.replace(", check: .me", ""), id="a redirect, with no check"),
        pytest.param(moved("/login/"), LOGIN + "\nscope: {block: [login]}", id="a redirect out of scope"),
        pytest.param(moved("/login?robots"), LOGIN, id="a redirect that robots.txt forbids"),
    ],
)
def test_an_expired_login_is_renewed(project, web, refusal, site):
    club = Club(project, refusal)
    web["/robots.txt"] = "User-agent: *\nDisallow: /login?robots"
    club.serve("/0", heading("0") + '<img src="/f.bin">')
    club.serve("/f.bin", Answer(b"for members", headers=BINARY))
    project.site(LEAVES.replace("h: h1", "h: h1, f: {css: img, type: file}") + site)
    items = project.crawl("-L", "DEBUG")
    assert leaves_read(project) == {name: name for name in NAMES}
    assert [item["f"]["size"] for item in items if item["f"]] == [len(b"for members")]
    assert len(club.uses) <= 4
    assert_nowhere(project, PASSWORD, "p%40ss+w%26rd%2F1")


@pytest.mark.usefixtures("each_client")
def test_a_wrong_password_is_tried_once_and_fails_the_run(project, web):
    Club(project, heading("Please log in"))
    project.env["PW"] = "mistyped"
    project.site(LEAVES + LOGIN.replace(", check: .me", ""))
    assert project.crawl(exits=1) == []
    assert "login failed" in project.status()["problems"][0]
    assert web.take_targets() == ["/login", "/session"]


@pytest.mark.parametrize("refusal", [heading("Please log in"), moved("/login")], ids=["guest's page", "redirect"])
def test_a_wrong_password_is_tried_once_though_its_answer_has_no_form(project, web, refusal):
    Club(project, refusal)
    web["/session"] = heading("Wrong password")
    project.site(LEAVES + LOGIN)
    assert project.crawl(exits=1) == []
    assert "check login.form and login.check" in project.status()["problems"][0]
    assert web.take_targets().count("/session") == 1


@pytest.mark.parametrize(("says", "code"), [("Down for maintenance", "unreachable"), ("Our club", "run_failed")])
def test_a_notice_in_place_of_the_form_is_an_outage(project, web, says, code):
    Club(project, moved("/login"))
    web["/login"] = heading(says)
    project.site(LEAVES + LOGIN)
    project.crawl(exits=1)
    assert [finding["code"] for finding in project.status()["findings"]] == [code]


def test_a_page_that_no_login_opens_fails_alone(project, web):
    Club(project, moved("/login"))
    web["/3"], web["/4"] = moved("/login"), Answer("", 401)
    project.site(LEAVES + LOGIN.replace(", check: .me", ""))
    assert len(project.crawl(exits=3)) == len(NAMES) - 2
    assert "login failed" in reasons(project)["3"] and "401" in reasons(project)["4"]


@pytest.mark.usefixtures("each_client")
def test_a_login_on_another_domain_does_not_get_the_sites_headers(project, web, new_web):
    accounts = new_web("127.0.0.2")
    accounts.pages |= {"/login": FORM, "/session": moved(f"{web.url}/")}
    web["/"] = heading("in")
    login = f"login: {{url: {accounts.url}/login, form: {{user: ann, pw: typed-in}}}}"
    project.site("start: URL/\npages: {p: {fields: {h: h1}}}\n" + login, headers="{X-Key: k}")
    assert project.crawl() == [{"h": "in"}]
    assert [request.headers["X-Key"] for request in accounts.requests] == [None, None]
    assert {request.headers["X-Key"] for request in web.requests} == {"k"}


class Shop:
    """Public pages, with lower prices for members. A session lasts for `uses` requests."""

    def __init__(self, project, for_members, for_guests, uses=8, names=NAMES):
        self.logins, self._left, self._uses, self._banners = 0, 0, uses, (for_guests, for_members)
        project.web.pages |= {"/login": FORM, "/session": self._log_in, "/": self._page(links(*names))}
        project.web.pages |= {f"/{name}": self._page(heading("PRICE")) for name in names}
        project.env["PW"] = PASSWORD

    def _log_in(self, request):
        self.logins, self._left = self.logins + 1, self._uses
        return moved("/")

    def _page(self, html):
        def answer(request):
            self._left -= 1
            is_member = self._left >= 0
            return html.replace("<body>", f"<body>{self._banners[is_member]}").replace("PRICE", "97"[is_member])

        return answer


UNCHECKED = LEAVES.replace("css: a,", "css: 'body > a',") + LOGIN.replace(", check: .me", "")


@pytest.mark.parametrize(
    ("for_members", "for_guests"),
    [
        ("<p><a href=/wp-login.php?action=logout>Bye</a></p>", ""),
        ("<form action=/s method=post><button><i></i> Abmelden</button></form>", ""),
        ("<p>Hello, Ann!</p>", "<p>Hello!</p>"),
        ("", "<p><a href=/account>Sign in</a></p>"),
    ],
)
def test_without_a_check_the_sign_of_a_session_is_learnt(project, for_members, for_guests):
    shop = Shop(project, for_members, for_guests)
    project.site(UNCHECKED)
    assert project.crawl() == [{"h": "7"}] * len(NAMES) and shop.logins <= 3


def test_pages_that_never_had_the_sign_cost_no_login_and_few_requests(project, web):
    names = [str(number) for number in range(30)]
    shop = Shop(project, "<p><a href=/logout>Log out</a></p>", "", uses=999, names=names)
    web.pages |= {f"/{name}": heading("print view") for name in names}
    project.site(UNCHECKED, concurrency=1)
    assert len(project.crawl()) == 30 and shop.logins == 1
    assert [request.path for request in web.seen()].count("/") <= 6


@pytest.mark.parametrize("refusal", [Answer("", 401), moved("/login"), heading("no check here")])
def test_pages_that_no_login_opens_do_not_lock_the_account(project, web, refusal):
    names = [str(number) for number in range(30)]
    shop = Shop(project, "<i class=me></i>", "", uses=999, names=names)
    web.pages |= {f"/{name}": refusal for name in names[1:]}
    project.site(LEAVES + LOGIN if isinstance(refusal, str) else UNCHECKED, concurrency=1)
    assert project.crawl(exits=3) == [{"h": "7"}] and shop.logins <= 4


@pytest.mark.usefixtures("each_client")
def test_a_redirect_to_an_identity_provider_shows_that_the_session_is_over(project, web, new_web):
    accounts = new_web("127.0.0.2")
    club = Club(project, moved(f"{accounts.url}/authorize?nonce=1"))
    project.site(LEAVES + LOGIN)
    assert len(project.crawl()) == len(NAMES) and len(club.uses) <= 4


def test_a_name_that_was_on_a_page_by_chance_is_unlearnt(project, web):
    shop = Shop(project, "", "", uses=999)
    web["/"] = lambda request: links(*NAMES) + "Ann has just bought a lamp" * (len(web.seen()) < 5)
    project.site(UNCHECKED, concurrency=1)
    assert len(project.crawl()) == len(NAMES) and shop.logins <= 3


def test_a_session_that_no_login_restores_gives_no_guest_prices(project, web):
    shop = Shop(project, "<p><a href=/logout>Log out</a></p>", "", uses=5)
    log_in = web.pages["/session"]
    web["/session"] = lambda request: moved("/") if shop.logins else log_in(request)
    project.site(UNCHECKED, concurrency=1)
    assert project.crawl(exits=1) == [{"h": "7"}] * 3 and len(web.seen("/session")) <= 7


@pytest.mark.usefixtures("each_client")
def test_a_refused_password_is_sent_once_whatever_the_proxies_and_retries(project, web, new_proxy):
    Shop(project, "", "")
    web["/session"] = Answer("", 429)
    project.site(UNCHECKED, proxies=[new_proxy().url for _ in range(3)])
    project.crawl(exits=1)
    (posted,) = web.seen("/session")
    assert posted.headers["Origin"] == web.url


def test_a_redirect_does_not_lead_a_member_to_change_something(project, web):
    Shop(project, "", "", uses=999, names=["leave", "stay"])
    web["/leave"], web["/logout"] = moved("/logout"), heading("bye")
    project.site("start: URL/\npages: {p: {fields: {h: h1}, follow: all}}\n" + LOGIN.replace(", check: .me", ""))
    project.crawl()
    assert web.seen("/stay") and not web.seen("/logout")


def submitted(form, overrides=(), encoding="utf-8"):
    html = page(form, f'<meta charset="{encoding}"><base href="/base/">').encode(encoding)
    read = Page("http://shop.example/page?old=1", html)
    return forms.submit(read, forms.find_forms(read)[0], list(overrides))


def test_a_form_is_sent_as_a_browser_would():
    inputs = (
        '<input type=hidden name=h value="a b"><input name=off value=1 disabled><input type=checkbox name=c checked>'
        "<input type=checkbox name=unchecked><select name=s><option>one<option selected value=2>two</select>"
        "<textarea name=t>x</textarea><input name=q value=old><input type=submit name=go value=Go>"
    )
    sent = submitted(f'<form method=POST action="send#top">{inputs}</form>', [("q", "é"), ("q", "2")])
    assert sent.url == "http://shop.example/base/send"
    assert sorted(sent.body.split("&")) == ["c=on", "go=Go", "h=a+b", "q=%C3%A9", "q=2", "s=2", "t=x"]


def test_a_get_form_replaces_the_query_in_the_pages_encoding():
    sent = submitted("<table><form><tr><td>汉字<input name=q></td></tr></form></table>", [("q", "汉")], "gbk")
    assert (sent.url, sent.body) == ("http://shop.example/page?q=%BA%BA", None)


def test_a_multipart_form():
    sent = submitted('<form method=post enctype="multipart/form-data"><input name=a value=1></form>')
    boundary = sent.headers["Content-Type"].partition("boundary=")[2]
    assert sent.body == f'--{boundary}\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--{boundary}--\r\n'


def test_a_multipart_form_is_sent_in_the_pages_encoding():
    form = '<form method=post enctype="multipart/form-data">Поиск<input name=q></form>'
    sent = submitted(form, [("q", "лампа ☂")], "windows-1251")
    assert "лампа &#9730;".encode("cp1251") in forms.body_bytes(sent.body, sent.headers)


def test_scrapy_s_commands_for_one_page_log_in_first(project, web):
    Club(project, moved("/login"))
    project.site(f"start: URL/\n{LOGIN}\npages: {{p: {{fields: {{me: .me}}}}}}")
    url = f"{web.url}/3"
    assert "<i class=me>ann</i>" in project.run("fetch", "--spider=shop", url)
    assert "'me': 'ann'" in project.run("parse", "--spider=shop", url)
    assert project.run("shell", "--spider=shop", url, "-c", "response.css('.me::text').get()") == "ann\n"


@pytest.mark.parametrize("refusal", [moved("/login"), Answer("", 401)], ids=["redirect", "401"])
def test_a_wrong_password_is_sent_once_without_a_check_though_public_pages_open(project, web, refusal):
    Club(project, refusal)
    web["/"], web["/session"] = links(*NAMES), moved("/sorry")
    web["/sorry"] = in_turn(heading("Wrong password for ann"), heading("Sorry"))
    project.site(LEAVES + LOGIN.replace(", check: .me", ""))
    assert project.crawl(exits=None) == []
    assert len(web.seen("/session")) == 1


def test_a_page_that_was_open_and_is_no_longer_shows_that_the_password_is_right(project, web):
    club = Club(project, Answer("", 401))
    web["/"], web["/home"] = links(*NAMES), heading("Welcome")
    for name in NAMES:
        club.serve(f"/{name}", data({"name": name}))
    project.site(LEAVES.replace("h: h1", "h: {jmes: name}") + LOGIN.replace(", check: .me", ""), concurrency=1)
    assert len(project.crawl()) == len(NAMES)


def test_a_page_on_its_way_to_the_login_during_a_renewal_does_not_end_on_the_dashboard(project, web):
    club = Club(project, moved("/login?next=1"))
    web["/"] = links("0", "1") + "<i class=me>ann</i>"
    web["/home"] = heading("Dashboard") + "<i class=me>ann</i>"
    web["/login"] = lambda request: moved("/home") if request.headers["Cookie"] == "sid=1" else FORM

    def late(request):
        wait_until(lambda: len(web.seen("/home")) == 2, 10)
        return moved("/login?next=1")

    def expire(request):
        wait_until(lambda: web.seen("/1"), 10)
        club.uses["sid=0"] = 99
        web["/"] = moved("/login")
        return moved("/login?next=0")

    for name, first in {"/0": expire, "/1": late}.items():
        answers = in_turn(first, web.pages[name])
        web[name] = lambda request, answers=answers: answers(request)(request)
    project.site(LEAVES + LOGIN)
    project.crawl()
    assert leaves_read(project) == {"0": "0", "1": "1"}
