"""Lists whose search, or whose place in it, the server keeps."""

import itertools
import json
import threading
from urllib.parse import parse_qs

import pytest
from support.project import wait_until
from support.simulation import Simulation
from support.web import Answer, moved

from crawler.store import open_store

TOWNS = {"Aby": 3, "Bro": 1, "Cas": 4, "Dal": 2}
PAGES = "pages: {list: {rows: li, fields: {name: li}, next: a.next}}"
SITE = "start: {url: 'URL/find?town={town}', each: {town: [Aby, Bro, Cas, Dal]}}\n" + PAGES


class Directory:
    """It has one session, which holds the last search."""

    def __init__(self, towns=TOWNS):
        self.towns, self.town = towns, None

    def search(self, town):
        self.town = town
        return self.results(1)

    def results(self, page):
        if page > self.towns[self.town]:
            return "<p>No results</p>"
        onward = f"<a class=next href='/results?page={page + 1}'>Next</a>" if page < self.towns[self.town] else ""
        return "".join(f"<li>{self.town} {page}.{n}</li>" for n in range(2)) + onward

    def pages(self):
        searches = {f"/find?town={town}": lambda town=town: self.search(town) for town in self.towns}
        return searches | {f"/results?page={page}": lambda page=page: self.results(page) for page in range(1, 5)}

    def truth(self):
        return sorted(
            (town, f"{town} {page + 1}.{n}")
            for town, pages in self.towns.items()
            for page in range(pages)
            for n in range(2)
        )


def stored(items):
    return sorted((item.values["town"], item.values["name"]) for item in items if item.gone_time is None)


@pytest.mark.parametrize("towns", [TOWNS, dict.fromkeys(TOWNS, 1) | {"Aby": 3}])
@pytest.mark.parametrize("seed", range(8))
def test_each_search_is_walked_from_its_own_request_also_after_a_crash(sqlite_url, seed, towns):
    with open_store(sqlite_url) as store:
        sim, directory = Simulation(store, seed), Directory(towns)
        sim.pages = directory.pages()
        for crash in (sim.dice.randint(5, 40), None):
            if sim.run(SITE, crash_at_write=crash) is None:
                directory.town = "Bro"  # the cookie is lost, and another search has run
                assert sim.run(SITE).outcome == "ok"
            assert stored(sim.items()) == directory.truth()


def test_searches_that_carry_no_data_are_all_walked(sim):
    directory = Directory()
    sim.pages = directory.pages()
    sim.run(f"start: {json.dumps([f'URL/find?town={town}' for town in TOWNS])}\n{PAGES}")
    assert sim.values("name") == [name for _, name in directory.truth()]


def test_lists_with_pages_of_their_own_cost_no_further_request(sim):
    for town in TOWNS:
        sim.pages[f"/find?town={town}"] = f"<li>{town} 1</li><a class=next href='/more/{town[0]}'>Next</a>"
        sim.pages[f"/more/{town[0]}"] = f"<li>{town} 2</li>"
    assert sim.run(SITE).outcome == "ok"
    assert (len(sim.items()), len(sim.asked)) == (8, 8)


def test_a_search_that_redirects_to_its_results(project, web):
    directory = Directory()
    web["/find"] = lambda request: directory.search(request.body.decode()[5:]) and moved("/results", 303)
    web["/results"] = lambda request: directory.results(int(request.query.get("page", 1)))
    project.site("start: {url: URL/find, form: {town: '{town}'}, each: {town: [Aby, Bro, Cas, Dal]}}\n" + PAGES)
    project.crawl()
    assert stored(project.stored()) == directory.truth()


def test_a_cursor_that_stays_the_same_is_asked_for_until_it_runs_dry(sim):
    place = [0]

    def scroll(start=None):
        at = place[0] if start is None else start
        place[0] = at + 5
        return json.dumps({"users": list(range(22))[at : at + 5], "scroll": "ab"})

    sim.pages = {"/users": lambda: scroll(0), "/users?scroll=ab": scroll}
    site = "start: URL/users\npages: {p: {rows: {jmes: users}, fields: {id: {jmes: '@'}}, next: {jmes: scroll, param: scroll}}}"
    for _ in range(2):
        assert sim.run(site).outcome == "ok"
        assert sim.values("id") == list(range(22))


def test_an_api_s_own_words_reach_the_run(project, web):
    headers = {"Content-Type": "application/json"}
    web["/a"] = Answer('{"data": null, "errors": [{"message": "Throttled"}]}', 200, headers)
    web["/b"] = Answer('{"detail": "Unknown field"}', 400, headers)
    project.site("start: [URL/a, URL/b]\npages: {p: {rows: {jmes: data.nodes}, fields: {id: {jmes: id}}}}")
    project.crawl(exits=1)
    reasons = sorted(failure["reason"] for failure in project.status()["failures"])
    assert reasons == ["HTTP 400 Bad Request: Unknown field", "the API reports an error: Throttled"]


@pytest.mark.slow
@pytest.mark.parametrize("pager", ["a.next", "{css: a.next, submit: form}"])
def test_a_search_with_a_csrf_token_is_whole_after_a_kill(project, web, pager):
    directory = Directory()
    sessions = itertools.count()
    is_held = threading.Event()
    is_released = threading.Event()

    def form(request):
        session = next(sessions)
        towns = "".join(f"<option value={town}>" for town in TOWNS)
        inputs = f"<input type=hidden name=csrf_token value=t{session}><select name=town>{towns}</select>"
        return Answer(f"<form method=post action=/find>{inputs}</form>", 200, {"Set-Cookie": f"sid=t{session}"})

    def guarded(answer):
        def check(request):
            sent = parse_qs(request.body.decode())
            token = request.headers.get("Cookie", "").removeprefix("sid=")
            if not token or (sent and sent["csrf_token"] != [token]):
                return Answer(status=403)
            hidden = f"<input type=hidden name=csrf_token value={token}>"
            return answer(request, sent, hidden)

        return check

    def with_form(page, hidden):
        action = f"/results?page={page + 1}"
        return f"{directory.results(page)}<form method=post action={action}>{hidden}</form>"

    def find(request, sent, hidden):
        directory.town = sent["town"][0]
        return with_form(1, hidden)

    def results(request, sent, hidden):
        if request.query["page"] == "3" and not is_held.is_set():
            is_held.set()
            is_released.wait(60)
        return with_form(int(request.query["page"]), hidden)

    web["/"] = form
    web["/find"] = guarded(find)
    web["/results"] = guarded(results)
    project.site(f"""
        start: URL/
        pages:
          search:
            follow: {{css: option, attr: value, submit: form, form: {{town: "{{}}"}}, page: list}}
          list: {{rows: li, fields: {{name: li}}, next: {pager}}}
        """)
    process = project.start("crawl", "shop")
    wait_until(is_held.is_set)
    process.kill()
    process.wait()
    is_released.set()
    project.crawl()
    assert sorted(item.values["name"] for item in project.stored()) == [name for _, name in directory.truth()]
