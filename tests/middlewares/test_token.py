import json
import time
from urllib.parse import parse_qsl, quote_plus

import pytest
from support.peers import BINARY, assert_nowhere, in_turn, reasons
from support.sites import load
from support.web import Answer, data, moved

from crawler.errors import InputError

SECRET = "the client's {secret}"
LOGIN = "login: {url: URL/token, form: {client_secret: '${SECRET}'}, token: {jmes: access_token}}\n"
PAGES = """pages:
  list: {follow: {jmes: "links[*]", page: leaf}}
  leaf: {fields: {name: {jmes: name}}}
"""
NAMES = [str(number) for number in range(10)]
JSON = {"Content-Type": "application/json"}


class Api:
    """Each token opens `uses` requests. `presented` says where a request has it."""

    def __init__(self, project, uses=4, refusal=None, presented=None, **extras):
        self.left = {}
        self._uses = uses
        self._extras = extras
        self._refusal = refusal or Answer("{}", 401, JSON)
        self._presented = presented or (lambda request: str(request.headers["Authorization"]).removeprefix("Bearer "))
        project.env["SECRET"] = SECRET
        project.web["/token"] = self._issue
        project.web["/"] = self.guarded(lambda token: {"links": NAMES})
        for name in NAMES:
            project.web[f"/{name}"] = self.guarded(lambda token, name=name: {"name": name, "asked_with": token})

    def _issue(self, request):
        text = request.body.decode()
        if (json.loads(text) if text.startswith("{") else dict(parse_qsl(text))) != {"client_secret": SECRET}:
            return Answer('{"error": "invalid_client"}', 401, JSON)
        token = f"Vq8/Hn2+Lx5={len(self.left)}"
        self.left[token] = self._uses
        return data({"access_token": token, **self._extras})

    def guarded(self, content):
        def answer(request):
            token = self._presented(request)
            if self.left.get(token, 0) <= 0:
                return self._refusal
            self.left[token] -= 1
            return data(content(token))

        return answer


def names(items):
    return sorted(item["name"] for item in items)


@pytest.mark.parametrize(
    "refusal",
    [None, Answer("", 403), data({"error": {"code": 498, "message": "Invalid token."}})],
    ids=["401", "403", "an error in a 200"],
)
def test_a_refused_token_is_renewed_and_none_is_stored(project, refusal):
    api = Api(project, refusal=refusal)
    project.site(f"start: URL/\n{LOGIN}{PAGES}")
    assert names(project.crawl("-L", "DEBUG")) == NAMES
    assert len(api.left) == 3
    project.run("export", "shop", "-O", "pages.warc")
    assert_nowhere(project, "Hn2", SECRET)


def test_a_token_is_renewed_before_it_expires(project, web):
    api = Api(project, uses=99, expires_in=0.3)
    slow = web.pages["/5"]
    web["/5"] = lambda request: time.sleep(0.35) or slow(request)
    project.site(f"start: URL/\n{LOGIN}{PAGES}", concurrency=1)
    assert names(project.crawl()) == NAMES
    assert len(api.left) >= 2
    assert sum(99 - left for left in api.left.values()) == len(NAMES) + 1


@pytest.mark.usefixtures("each_client")
def test_the_token_goes_wherever_its_placeholder_stands(project, web):
    def presented(request):
        places = {request.query.get("t"), request.headers["X-Token"]}
        if request.body:
            places.add(json.loads(request.body)["t"])
        return places.pop() if len(places) == 1 and not request.headers["Authorization"] else None

    Api(project, presented=presented)
    start = "start: {url: 'URL/?t={token}', json: {t: '{token}'}}\n"
    pages = PAGES.replace("page: leaf", "format: '{}?t={token}', page: leaf")
    project.site(start + LOGIN.replace("form:", "json:") + pages, headers="{X-Token: '{token}'}")
    assert names(project.crawl("-L", "DEBUG")) == NAMES
    assert not web.seen("/token")[0].headers["X-Token"]
    assert_nowhere(project, "Hn2")


def test_a_token_that_the_api_repeats_in_its_links_is_replaced_after_a_renewal(project, web):
    api = Api(project, presented=lambda request: request.query.get("access_token"))
    web["/"] = api.guarded(lambda token: {"links": [f"/{name}?access_token={quote_plus(token)}" for name in NAMES]})
    project.site(f"start: URL/?access_token={{token}}\n{LOGIN}{PAGES}")
    assert names(project.crawl()) == NAMES
    assert_nowhere(project, "Hn2")


def test_another_domain_never_gets_the_token(project, web, new_web):
    api, files = Api(project), new_web("127.0.0.2")
    files["/a.bin"] = files["/b.bin"] = Answer(b"bytes", headers=BINARY)
    web["/moved.bin"] = moved(f"{files.url}/b.bin")
    web["/"] = api.guarded(lambda token: {"files": [f"{files.url}/a.bin", "/moved.bin"]})
    project.site(f"start: URL/\n{LOGIN}pages: {{p: {{fields: {{f: {{jmes: 'files[*]', type: file, many: true}}}}}}}}")
    (item,) = project.crawl()
    assert [file["status"] for file in item["f"]] == ["done", "done"]
    assert {request.headers["Authorization"] for request in files.requests} == {None}


def test_a_wrong_secret_is_sent_once_and_the_apis_error_is_shown(project, web):
    Api(project)
    project.env["SECRET"] = "mistyped"
    project.site(f"start: URL/\n{LOGIN}{PAGES}")
    project.crawl(exits=1)
    assert "invalid_client" in project.status()["problems"][0]
    assert web.take_targets() == ["/token"]


def test_pages_that_no_token_opens_cost_few_logins_and_do_not_stop_a_real_renewal(project, web):
    api = Api(project, uses=99)
    web.pages |= {f"/{name}": Answer("", 403) for name in NAMES[:6]}
    expiring = api.guarded(lambda token: api.left.update({token: 0}) or {"name": "6"})
    answers = in_turn(expiring, web.pages["/6"])
    web["/6"] = lambda request: answers(request)(request)
    project.site(f"start: URL/\n{LOGIN}{PAGES}", concurrency=1)
    assert names(project.crawl(exits=3)) == NAMES[6:]
    assert len(api.left) <= 5
    assert all("403" in reason for reason in reasons(project).values())


@pytest.mark.parametrize(
    ("keys", "message"),
    [("form: {a: b}, json: {}", "not both"), ("check: a", "needs the inputs"), ("token: a, render: true", "render")],
)
def test_keys_that_do_not_go_together(keys, message):
    with pytest.raises(InputError, match=message):
        load(f"start: shop.example\nlogin: {{url: shop.example/in, {keys}}}\n{PAGES}")


def test_an_api_that_has_pages_for_people_is_asked_for_its_data(project, web):
    def negotiating(for_programs):
        return lambda request: (
            Answer("<h1>Browse</h1>") if "html" in request.headers["Accept"] else for_programs(request)
        )

    Api(project, uses=99)
    for path, answer in list(web.pages.items()):
        if callable(answer):
            web[path] = negotiating(answer)
    project.site(f"start: URL/\n{LOGIN}{PAGES}")
    assert names(project.crawl()) == NAMES
