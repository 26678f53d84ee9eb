import pytest
from support.sites import load

from crawler.queue.starts import start_links
from crawler.runs.plan import Plan

PAGES = "\npages: {p: {fields: {h: h1}}}"


@pytest.mark.parametrize(
    ("site", "name", "value", "is_hidden"),
    [
        ("start: a.test/?city=${CITY}", "CITY", "London", False),
        ("start: a.test/?q=${KEYWORD}", "KEYWORD", "summer-sale-2024", False),
        ("start: a.test/?author=${AUTHOR}", "AUTHOR", "Dickens", False),
        ("start: a.test/${MODEL}", "MODEL", "iPhone15ProMax", False),
        ("start: ${SHOP}/list", "SHOP", "http://127.0.0.1:8000", False),
        ("start: a.test/?a=${SHOP_KEY}", "SHOP_KEY", "letmein", True),
        ("start: a.test/?apiKey=${MINE}", "MINE", "letmein", True),
        ("start: a.test/v1/${MINE}/list", "MINE", "9f8e7d6c5b4a11", True),
        ("start: {url: a.test, form: {access_token: '${MINE}'}}", "MINE", "letmein", True),
        ("start: a.test\nhttp: {headers: {X-Auth: '${MINE}'}}", "MINE", "letmein", True),
        ("start: a.test\nhttp: {cookies: {city: '${MINE}'}}", "MINE", "London", False),
        ("start: a.test\nhttp: {cookies: {sid: '${MINE}'}}", "MINE", "letmein", True),
        ("start: a.test\nnotify: 'json://a.test/${MINE}'", "MINE", "letmein", True),
    ],
)
def test_only_a_credential_is_hidden(monkeypatch, site, name, value, is_hidden):
    monkeypatch.setenv(name, value)
    hidden = load(site + PAGES).secrets.hide(f"Flat in {value}")
    assert hidden == (f"Flat in ${{{name}}}" if is_hidden else f"Flat in {value}")


def test_of_a_whole_address_only_the_key_is_hidden(monkeypatch):
    monkeypatch.setenv("START", "https://a.test/list?key=letmein")
    secrets = load("start: ${START}" + PAGES).secrets
    assert (
        secrets.hide("https://a.test/list https://a.test/p?key=letmein")
        == "https://a.test/list https://a.test/p?key=${START_key}"
    )


def test_one_sites_credential_is_nothing_to_another(monkeypatch):
    monkeypatch.setenv("TOKEN", "Lisbon")
    load("start: a.test/?t=${TOKEN}" + PAGES)
    assert load("start: b.test" + PAGES).secrets.hide("Flood in Lisbon") == "Flood in Lisbon"


def test_a_task_keeps_its_id_when_a_variable_changes_and_shows_its_real_url(monkeypatch):
    def start_task(shop):
        monkeypatch.setenv("SHOP", shop)
        loaded = load("start: ${SHOP}/list" + PAGES)
        return Plan(loaded.site).start_task(next(start_links(loaded)))

    old, new = start_task("https://old.test"), start_task("https://new.test")
    assert (new.id, new.url) == (old.id, "https://new.test/list")
