"""What is asked again before an item counts as gone."""

import pytest
from support.simulation import Redirect
from support.web import BOOKS

DOMAIN = "start: URL/\npages: {p: {follow: all, fields: {title: h1}}}"


def gone(sim):
    return sorted(item.values["title"] for item in sim.items() if item.gone_time)


@pytest.mark.parametrize("extra", ["", "incremental: true"])
def test_a_page_that_has_moved_is_neither_new_nor_gone(sim, extra):
    sim.stock(range(12))
    sim.run(BOOKS + extra)
    created = {item.values["title"]: item.create_time for item in sim.items()}
    sim.pages["/shelf/1"] = sim.pages["/shelf/1"].replace("/book/3", "/titles/3")
    sim.pages["/titles/3"], sim.pages["/book/3"] = sim.pages["/book/3"], Redirect("/titles/3")
    for _ in range(2):
        run = sim.run(BOOKS + extra)
        assert [run.counts.get(name, 0) for name in ("new", "changed", "gone")] == [0, 0, 0]
    assert {item.values["title"]: item.create_time for item in sim.items()} == created
    assert (len(sim.items()), gone(sim)) == (12, [])
    assert "https://shop.test/titles/3" in [item.url for item in sim.items()]


def test_a_moved_page_of_a_whole_domain_stays_one_item(sim):
    sim.pages = {"/": '<h1>Home</h1><a href="/old">x</a>', "/old": "<h1>About</h1>"}
    sim.run(DOMAIN)
    sim.pages |= {"/new": "<h1>About</h1>", "/old": Redirect("/new")}
    assert sim.run(DOMAIN).counts.get("new", 0) == 0
    assert (sim.values("title"), gone(sim)) == (["About", "Home"], [])


def test_a_look_alike_does_not_keep_a_withdrawn_page_alive(sim):
    sim.stock(range(12))
    sim.run(BOOKS)
    sim.pages["/shelf/1"] = sim.pages["/shelf/1"].replace("/book/3", "/titles/3")
    sim.pages["/titles/3"] = sim.pages["/book/3"].replace("3.25", "9.50")
    assert (sim.run(BOOKS).outcome, len(sim.items()), gone(sim)) == ("ok", 13, ["Book 3"])


def test_only_the_list_that_lost_an_item_is_read_again(sim):
    site = "start: [URL/a, URL/b]\npages: {l: {rows: li, key: title, fields: {title: li}}}"
    sim.pages = {f"/{name}": "".join(f"<li>{name}{n}</li>" for n in range(9)) for name in "ab"}
    sim.run(site)
    sim.pages["/b"] = sim.pages["/b"].replace("<li>b4</li>", "")
    sim.run(site)
    assert (sorted(sim.asked), gone(sim)) == (["/a", "/b", "/b"], ["b4"])


def test_a_row_that_is_missed_once_is_not_gone(sim):
    sim.stock(range(12))
    sim.run(BOOKS)
    whole = sim.pages["/shelf/2"]
    answers = iter([whole.replace('<li><a href="/book/7">No. 7</a></li>', ""), whole])
    sim.pages["/shelf/2"] = lambda: next(answers)
    assert (sim.run(BOOKS).counts["unchanged"], gone(sim)) == (12, [])
