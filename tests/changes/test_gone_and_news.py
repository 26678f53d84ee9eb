from datetime import timedelta

import pytest
from support.events import news_of
from support.simulation import HOUR
from support.web import BOOKS

from crawler.items import to_datetime
from crawler.values import relative_dates


def gone(sim, name="title"):
    return sorted(item.values[name] for item in sim.items() if item.gone_time)


def test_a_clock_that_is_set_back_neither_makes_gone_nor_hides_it(sim):
    sim.stock(range(6))
    sim.run(BOOKS)
    sim.wait(-5 * HOUR)
    assert (sim.run(BOOKS).counts["unchanged"], gone(sim)) == (6, [])
    sim.stock(range(1, 7))
    run = sim.run(BOOKS)
    assert sorted((each.kind, each.item.values["title"]) for each in news_of(sim.store, run)) == [
        ("gone", "Book 0"),
        ("new", "Book 6"),
    ]


def test_an_item_that_comes_back_is_news(sim):
    for count in (6, 5, 6):
        sim.stock(range(count))
        run = sim.run(BOOKS)
    (news,) = news_of(sim.store, run)
    assert (news.kind, news.is_back, news.item.values["title"]) == ("new", True, "Book 5")


def test_an_incremental_run_that_saw_the_whole_list_marks_gone(sim):
    site = BOOKS + "incremental: true"
    for numbers in (range(5), range(1, 5)):
        sim.stock(numbers)
        sim.run(site)
    assert gone(sim) == ["Book 0"]


def test_an_empty_category_is_believed_the_second_time(sim):
    site = "start: URL/\npages: {home: {follow: {css: a, page: c}}, c: {rows: li, detail: {css: a, page: p}}, p: {fields: {title: h1}}}"
    sim.pages = {"/": "".join(f"<a href=/c/{n}>c</a>" for n in range(12))}
    sim.pages |= {f"/c/{n}": f"<ul><li><a href=/p/{n}>p</a></li></ul>" for n in range(12)}
    sim.pages |= {f"/p/{n}": f"<h1>Part {n}</h1>" for n in range(12)}
    sim.run(site)
    sim.pages["/c/3"] = "<ul></ul>"
    assert [(sim.run(site).outcome, gone(sim)) for _ in range(2)] == [("ok", []), ("ok", ["Part 3"])]


def test_an_item_of_a_value_that_left_the_window_is_not_gone(sim, tmp_path):
    site = (
        "start: {url: 'URL/day/{n}', each: {n: {call: days}}}\npages: {p: {rows: li, key: title, fields: {title: li}}}"
    )
    sim.pages = {f"/day/{n}": f"<li>a{n}</li><li>b{n}</li>" for n in range(5)}
    (tmp_path / "hooks.py").write_text(f"def days():\n    return open({str(tmp_path / 'days')!r}).read().split()\n")
    for days in ("0 1 2 3", "1 2 3 4"):
        (tmp_path / "days").write_text(days)
        sim.run(site, folder=str(tmp_path))
        sim.pages["/day/2"] = "<li>a2</li>"
    assert gone(sim, "title") == ["b2"]


@pytest.mark.parametrize(
    "texts", [("3 days ago", "4 days ago", "5 days ago"), ("3 days ago",) * 3, ("2 weeks ago",) * 3]
)
def test_a_relative_time_is_no_change(sim, monkeypatch, texts):
    monkeypatch.setattr(relative_dates, "now", lambda: to_datetime(sim.store.now()))
    site = "start: URL/\npages: {p: {rows: li, key: job, fields: {job: b, posted: {css: i, type: datetime}}}}"
    for text in texts:
        sim.pages["/"] = f"<li><b>Baker</b><i>{text}</i></li>"
        assert not sim.run(site).counts.get("changed")
        sim.wait(25 * HOUR)
    sim.pages["/"] = "<li><b>Baker</b><i>2 hours ago</i></li>"
    assert sim.run(site).counts["changed"] == 1
    assert sim.values("posted")[0][:13] == (to_datetime(sim.store.now()) - timedelta(hours=2)).isoformat()[:13]


@pytest.mark.parametrize("key", ["key: name, ", ""])
@pytest.mark.parametrize(
    "link", ["/a.pdf?Expires=1{n}&Signature=x{n}", "/p;jsessionid=ABC{n}", "/p?id=1&PHPSESSID={n}"]
)
def test_a_new_signature_or_session_id_is_no_news_but_is_stored(sim, key, link):
    site = f"start: URL/\npages: {{p: {{rows: li, {key}fields: {{name: a, link: {{css: a, type: url}}}}}}}}"
    for n in (1, 2):
        sim.pages["/"] = f'<li><a href="{link.format(n=n)}">Report</a></li>'
        run = sim.run(site)
    assert (list(news_of(sim.store, run)), sim.values("link")) == ([], ["https://shop.test" + link.format(n=2)])


def test_an_unchanged_item_takes_its_new_page_and_the_values_that_are_no_news(sim):
    site = "start: URL/\npages: {home: {fields: {title: h1%s}}}"
    seen = []
    for extra, footer in [("", "a"), ("", "a"), ("", "b"), (", note: i", "b")]:
        sim.pages["/"] = f"<h1>Lamp</h1><footer>{footer}</footer>"
        run = sim.run(site % extra)
        (item,) = sim.items()
        assert item.seen == {run.scope_id: run.id} and item.update_time >= run.start_time
        seen.append(item)
    assert seen[0].kept_page == seen[1].kept_page != seen[2].kept_page
    assert seen[3].values == {"title": "Lamp", "note": None}
