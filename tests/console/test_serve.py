"""The API and jobs of a real `serve`."""

import threading

import pytest
from support.web import BOOKS

from crawler.console.masking import MaskedFile


def test_items_are_found_sorted_downloaded_and_undone(each_project, web, serve):
    web.stock(range(1, 31), per_page=30)
    each_project.site(BOOKS)
    console = serve()
    assert console.run()["outcome"] == "ok"
    found = console.get("/api/sites/shop/items?q=book+30&fields=title,price").json()
    assert found == {"items": [{"title": "Book 30", "price": 30.25}], "total": 1}
    assert console.get("/api/sites/shop/items?as_of=2999-01-01&q=book+2&limit=1").json()["total"] == 11
    for wrong in ("limit=x", "since=soon", "fields=prize", "live=maybe"):
        assert console.get(f"/api/sites/shop/items?{wrong}", 400).json()["error"]
    console.get("/api/sites/other", 404)
    events = console.get("/api/sites/shop/events").json()["events"]
    assert [event["event"] for event in events] == ["new"] * 30
    assert console.get(f"/api/sites/shop/events?after={events[4]['seq']}&limit=2").json()["events"] == events[5:7]
    last = console.get("/sites/shop/items?sort=price&desc=1&p=2").text
    assert last.index("Book 5<") < last.index("Book 1<") and "Book 6<" not in last
    assert len(console.get("/sites/shop/download?q=book+2").text.splitlines()) == 12
    console.post("/sites/shop/undo", 400, step="an earlier one")
    step = console.get("/sites/shop").field("step")
    assert "30 new items removed" in console.post("/sites/shop/undo", step=step).text


def test_a_run_outlives_the_console_and_the_next_one_stops_it(project, web, serve):
    released = threading.Event()
    web.stock(range(3))
    web["/book/2"] = lambda request, book=web.pages["/book/2"]: released.wait(120) and book(request)
    project.site(BOOKS)
    first = serve()
    job = first.post("/api/sites/shop/runs", 202).json()["job"]
    first.wait_for(lambda status: status["outcome"] == "running")
    first.stop()
    second = serve()
    assert second.status()["outcome"] == "running"
    assert second.post("/api/sites/shop/runs", 202).json()["job"] == job
    second.post("/api/sites/shop/stop", 202)
    second.wait_for(lambda status: status["outcome"] == "interrupted")
    released.set()
    second.wait_for(lambda _: "resumes this run" in second.get(f"/sites/shop/runs/{job}").text)


SECRETS = """start: https://shop.example/?api_key=s3cret-one
notify: slack://s3cret-two/#shops
http:
  proxies: [http://me:s3cret-three@proxy.example:80]
  headers: {Authorization: Bearer s3cret-four, X-Token: "${TOKEN}"}
  cookies:
    sid: s3cret-five
login: {url: /login, form: {user: me, password: s3cret-six}}
deliver:
  - {to: "https://app.example/hooks/s3cret-seven", secret: s3cret-eight}
  - postgresql://me:s3cret-nine@db/warehouse
pages: {list: {key: sku, fields: {sku: b}}}
"""


@pytest.mark.parametrize("text", [SECRETS, SECRETS + "slip: [", SECRETS.replace("\n", "\r\n")])
def test_credentials_in_a_file_are_masked_and_put_back(text):
    masked = MaskedFile(text)
    assert "s3cret" not in masked.text and "${TOKEN}" in masked.text and "key: sku" in masked.text
    assert masked.unmask(f"# edited\n{masked.text}", "s.yaml") == f"# edited\n{text}"
