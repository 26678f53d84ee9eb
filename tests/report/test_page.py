import shutil

import pytest
from parsel import Selector
from support.events import add_history

from crawler.config.catalog import Catalog
from crawler.items import Change, StoredItem
from crawler.report.charts import items_chart
from crawler.report.page import render_report
from crawler.runs.findings import Code
from crawler.runs.records import Run, Sample, Suspect, save_run
from crawler.store import open_store

DAY = 86_400_000
MARKUP = '"><img src=x onerror=boom()></svg><script>boom()</script>'


@pytest.fixture
def reported(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        yield store


def finished(site, day, outcome="ok", rows=10, unfilled=0, **more):
    counts = {"unchanged": rows, "rows/p": rows, "unfilled/p/price": unfilled}
    more = {"fields": {"p": ["name", "price"]}, "counts": counts, **more}
    start, end = day * DAY, day * DAY + 5000
    return Run(f"{site}{day}", site, "", "", "", start, end, end_time=end, outcome=outcome, **more)


def report(store, folder):
    return Selector(render_report(store, Catalog(folder)))


def texts(rows):
    return [" ".join(" ".join(row.xpath(".//text()[not(ancestor::svg)]").getall()).split()) for row in rows]


def fill_with_markup(store):
    failures = [{"url": "javascript:boom()", "status": "failed", "reason": MARKUP}]
    fields = {"p": ["name", MARKUP]}
    suspects = [Suspect("p", MARKUP, MARKUP, 3, [Sample("javascript:boom()", "Tin lamp", MARKUP)])]
    findings = [Code.RUN_FAILED.finding("shop", MARKUP)]
    save_run(
        store, finished("shop", 1, "degraded", findings=findings, failures=failures, fields=fields, suspects=suspects)
    )
    values = {"name": MARKUP * 40, MARKUP: "javascript:boom()", "link": 'https://a.example/"onfocus="boom()'}
    item = StoredItem("k", "p", "https://a.example/", values, DAY, DAY, DAY)
    store.put_items("shop", [item])
    add_history(store, "shop", [Change("c", "k", "p", item.url, DAY, MARKUP, [MARKUP], "data:text/html,x")])


def test_an_empty_store(reported, tmp_path):
    assert "Nothing has been crawled" in report(reported, tmp_path).get()


def test_sites_that_need_attention_come_first(reported, tmp_path):
    killed = Run("k", "killed", "", "", "", DAY, DAY)
    for run in (finished("a", 1), finished("b", 1, "degraded", accepted=True), finished("c", 1, "failed"), killed):
        save_run(reported, run)
    save_run(reported, finished("closed", 1, "failed"))
    save_run(reported, finished("late", 1))
    for name, more in {
        "a": "",
        "b": "",
        "c": "",
        "killed": "",
        "fresh": "",
        "late": "schedule: 1d",
        "typo": "pagez: 1",
    }.items():
        (tmp_path / f"{name}.yaml").write_text(
            f"start: https://a.example/\npages: {{p: {{fields: {{h: h1}}}}}}\n{more}"
        )
    page = report(reported, tmp_path)
    assert page.css("#overview b::text").getall() == ["typo", "c", "killed", "late", "b", "a", "fresh", "closed"]
    outcomes = page.css("#overview .outcome::text").getall()
    assert outcomes == [
        "invalid",
        "failed",
        "interrupted",
        "overdue",
        "degraded, accepted",
        "ok",
        "never run",
        "retired",
    ]
    assert "4 of 8 need attention" in page.get()


def test_fill_rates_and_items_over_runs(reported, tmp_path):
    save_run(reported, finished("shop", 1, rows=500))
    emptied = Code.FIELD_EMPTIED.finding("shop", "it is empty", page="p", field="price")
    save_run(reported, finished("shop", 2, "degraded", rows=1000, unfilled=999, findings=[emptied]))
    page = report(reported, tmp_path)
    assert texts(page.css(".fills tr")) == ["p / price 1 of 1,000 1%", "p / name 1,000 of 1,000 100%"]
    assert page.css(".fills .failed polyline::attr(points)").get().split() == ["0.0,1.0", "130.0,16.0"]
    assert page.css(".bars rect::attr(height)").getall() == ["50.00%", "100.00%"]


@pytest.mark.parametrize(("items", "top"), [(0, 2), (1, 2), (3, 4), (15, 16), (100, 100), (1_000_001, 1_200_000)])
def test_the_chart_ends_at_a_round_number(items, top):
    assert items_chart([finished("shop", 1, rows=items)]).top == top


def test_the_latest_changes_show_after_a_long_history(reported, tmp_path):
    for day, count in ((1, 600), (2, 1)):
        save_run(reported, finished("shop", day, counts={"changed": count}))
        changes = [Change(f"{day}-{n}", "k", "p", "", day * DAY, "price", "was", f"day {day}") for n in range(count)]
        add_history(reported, "shop", changes)
    assert report(reported, tmp_path).css(".samples td:last-child bdi::text").getall() == ["day 2"] + ["day 1"] * 7


def test_scraped_text_stays_text(reported, tmp_path):
    fill_with_markup(reported)
    page = report(reported, tmp_path)
    assert page.css(".problems li::text").getall() == [MARKUP]
    assert page.css(".held bdi::text").getall() == ["javascript:boom()", "Tin lamp", MARKUP]
    assert not page.css("img, script, [onerror], [onfocus]")
    assert all(href.startswith(("#", "https://a.example/")) for href in page.css("a::attr(href)").getall())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser(reported, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    fill_with_markup(reported)
    file = tmp_path / "report.html"
    file.write_text(render_report(reported, Catalog(tmp_path)), encoding="utf-8")
    requests, complaints, backgrounds = [], [], set()
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri())
        for scheme, width in (("light", 1200), ("dark", 375)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator(".bars rect").bounding_box()["height"] > 100
        browser.close()
    assert (requests, complaints, len(backgrounds)) == ([file.as_uri()], [], 2)
