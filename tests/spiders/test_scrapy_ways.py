"""What a Scrapy user expects of a site file's crawl."""

import json

import pytest
from scrapy.settings import Settings, default_settings
from support.project import values
from support.web import BOOKS, links, page

from crawler.spiders import scrapy_settings

WATCH = """
    import json, sys
    from scrapy import signals
    from crawler.signals import run_finished

    class Watch:
        @classmethod
        def from_crawler(cls, crawler):
            watch = cls()
            watch.crawler, watch.heard = crawler, {"scraped": 0}
            crawler.signals.connect(watch.scraped, signals.item_scraped)
            crawler.signals.connect(watch.finished, run_finished)
            crawler.signals.connect(watch.stopped, signals.engine_stopped)
            return watch

        def scraped(self):
            self.heard["scraped"] += 1

        async def finished(self, run, store):
            self.heard["run"] = [run.outcome, store.count_items(run.site)]

        def stopped(self):
            print(json.dumps(self.heard | self.crawler.stats.get_stats(), default=str))
"""


@pytest.mark.slow
def test_signals_stats_and_close_reasons_tell_how_the_run_went(project, web):
    def crawl(exits):
        return json.loads(project.run("crawl", "shop", "-s", 'EXTENSIONS={"watch.Watch": 0}', exits=exits))

    project.write("watch.py", WATCH)
    project.site(BOOKS, retries=0)
    assert crawl(1)["finish_reason"] == "run_failed"
    web.stock(range(12), per_page=12)
    heard = crawl(0)
    assert heard["run"] == ["ok", 12]
    assert heard["scraped"] == heard["item_scraped_count"] == heard["sitewright/items/new"] == 12
    assert (heard["finish_reason"], heard["sitewright/pages/done"], heard["response_received_count"]) == (
        "finished",
        13,
        14,
    )
    assert heard["memusage/max"] > 0
    web.pages |= {f"/book/{n}": page(f"<h1>Book {n}</h1>") for n in range(12)}
    assert (crawl(3)["finish_reason"], heard["sitewright/outcome"]) == ("run_degraded", "ok")


def test_spidermon_s_stock_monitors_tell_a_failed_run_from_a_good_one(project, web):
    pytest.importorskip("spidermon")
    project.write(
        "monitors.py",
        """
        from spidermon import MonitorSuite
        from spidermon.contrib.scrapy import monitors

        class Suite(MonitorSuite):
            monitors = [monitors.ItemCountMonitor, monitors.FinishReasonMonitor, monitors.ErrorCountMonitor]
        """,
    )
    options = [
        "-LINFO",
        '-sEXTENSIONS={"spidermon.contrib.scrapy.extensions.Spidermon": 500}',
        *("-sSPIDERMON_ENABLED=1", "-sSPIDERMON_SPIDER_CLOSE_MONITORS=monitors.Suite"),
        *("-sSPIDERMON_MIN_ITEMS=3", "-sSPIDERMON_MAX_ERRORS=0"),
    ]
    project.site(BOOKS, retries=0)
    project.crawl(*options, exits=1)
    assert "Finish Reason Monitor/Should have the expected finished reason(s)... FAIL" in project.output
    web.stock(range(3))
    project.crawl(*options)
    assert "finished reason(s)... OK" in project.output
    assert "... FAIL" not in project.output


def test_a_page_s_items_pass_slow_pipelines_side_by_side_and_keep_their_order(project, web):
    web["/"] = page("".join(f"<li>{n}</li>" for n in range(6)))
    project.site("start: URL/\npages: {list: {rows: li, fields: {n: {xpath: ., type: int}}}}")
    project.write(
        "own.py",
        """
        import asyncio

        class LastFirst:
            turns = [asyncio.Event() for _ in range(7)]
            turns[6].set()

            async def process_item(self, item):
                await asyncio.wait_for(self.turns[item["n"] + 1].wait(), 20)
                self.turns[item["n"]].set()
                return item
        """,
    )
    assert project.crawl("-s", 'ITEM_PIPELINES={"own.LastFirst": 1}') == [{"n": n} for n in range(6)]


@pytest.mark.slow
def test_fetch_parse_and_shell_use_the_site_file_and_open_no_run(project, web):
    web.stock(range(3))
    project.site(BOOKS, headers="{X-Mine: sent}")
    book = f"{web.url}/book/1"
    assert "Book 1" in project.run("fetch", "--spider=shop", book)
    assert "'price': 1.25" in project.run("parse", "--spider=shop", "--cbkwargs", '{"page": "book"}', book)
    assert project.run("shell", "--spider=shop", book, "-c", "spider.parse(response, 'book')[0]['title']") == "Book 1\n"
    assert [(request.target, request.headers["X-Mine"]) for request in web.seen()] == [("/book/1", "sent")] * 3
    assert book in project.run("parse", "--spider=shop", f"{web.url}/shelf/1")
    assert "Book 2" in project.run("parse", "--spider=shop", "--depth=2", "--pipelines", f"{web.url}/shelf/1")
    assert "Traceback" not in project.output
    assert not (project.folder / "data").exists()


def test_depth_limit_is_obeyed_and_settings_without_effect_are_named_once(project, web):
    web.pages |= {f"/{n}": links(n + 1) for n in range(5)}
    project.site("start: URL/0\npages: {p: {fields: {depth: {builtin: depth}}, follow: a}}")
    items = project.crawl("-s", "DEPTH_LIMIT=2", "-s", "DEPTH_PRIORITY=1", "-s", "SCHEDULER=own.Scheduler")
    assert values(items, "depth") == [0, 1, 2]
    (warning,) = (line for line in project.output.splitlines() if "no effect" in line)
    assert all(name in warning for name in ("DEPTH_PRIORITY", "SCHEDULER"))


def test_the_project_s_own_settings_raise_no_warning(caplog):
    settings = Settings()
    settings.setmodule("crawler.settings", priority="project")
    settings.set("COOKIES_DEBUG", default_settings.COOKIES_DEBUG)
    scrapy_settings.warn_of_unused(settings)
    assert caplog.messages == []


def test_hooks_may_define_a_dataclass(tmp_path):
    from crawler.config.catalog import Catalog

    (tmp_path / "hooks.py").write_text(
        "from __future__ import annotations\nfrom dataclasses import dataclass\n"
        "@dataclass\nclass Size:\n    width: int\ndef width(text):\n    return Size(int(text)).width\n"
    )
    assert Catalog(tmp_path).hooks["width"]("30") == 30
