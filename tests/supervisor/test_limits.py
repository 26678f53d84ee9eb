"""Limits, deaths and signals: no site stops another, and nothing waits for ever."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
from support.project import wait_until
from support.web import BOOKS, Answer

from crawler.config.site import Site
from crawler.queue.joining import SILENCE, is_live
from crawler.runs.known_sites import KnownSite
from crawler.runs.records import runs_of
from crawler.runs.timetable import note_look, timings
from crawler.store import open_store

HOOKS = """
    import itertools, os, re, subprocess, sys, threading, time

    def hang(value):
        open("hanging", "w").close()
        time.sleep(3600)

    def hoard(value):
        kept = b"x" * 400_000_000
        time.sleep(3600)

    def hoard_in_a_child(value):
        subprocess.run([sys.executable, "-c", "import sys; kept = b'x' * 400_000_000; sys.stdin.read()"], stdin=os.pipe()[0])

    def backtrack(value):
        open("hanging", "w").close()
        re.fullmatch("(a+)+b", "a" * 100)

    def spin(value):
        sum(itertools.repeat(0))

    def leave_a_thread(value):
        threading.Thread(target=time.sleep, args=[3600]).start()
        open("hanging", "w").close()
        time.sleep(1)
        return value
"""


def hooked(name):
    return f"start: URL/book/1\npages: {{book: {{fields: {{title: {{css: h1, process: {{call: {name}}}}}}}}}}}\n"


@pytest.mark.parametrize(
    ("keys", "retry", "stall"),
    [
        ({}, (300, 1200, 3600, 14_400), 600),
        ({"retry": False, "limits": {"stall": False}}, (), float("inf")),
        ({"retry": "1h", "limits": {"stall": "90s"}}, (3600,), 90),
    ],
)
def test_the_keys(keys, retry, stall):
    site = Site.model_validate(keys)
    assert (site.retry, site.limits.stall) == (retry, stall)


def test_each_limit_ends_its_own_run_with_the_reason_and_waiting_is_no_stall(project, web, new_web):
    web.stock(range(2))
    slow, patient = new_web(host="127.0.0.2"), new_web(host="127.0.0.3")
    slow.stock(range(100), per_page=100)
    patient.stock(range(1))
    project.write("sites/hooks.py", HOOKS)
    project.site(hooked("hang") + "limits: {stall: 4s}", "stall")
    project.site(hooked("backtrack") + "limits: {stall: 4s}", "native")
    project.site(hooked("hoard") + "limits: {memory: 300MB}", "memory")
    project.site(BOOKS.replace("URL", slow.url) + "limits: {time: 5s}", "time", delay=0.3)
    project.site(BOOKS.replace("URL", patient.url) + "limits: {stall: 4s}", "patient", delay=7, robots="false")
    project.run("crawl", "--all", exits=1)
    for site, limit in (("stall", "stall"), ("native", "stall"), ("memory", "memory"), ("time", "time")):
        (finding,) = project.status(site)["findings"]
        assert finding["code"] == "limit" and f"limits.{limit}" in finding["message"]
    assert project.status("patient")["outcome"] == "ok"
    assert len(project.crawl("-a", "limits.time=1h", "-a", "http.delay=0", site="time")) == 100
    assert project.status("time")["findings"] == [] and len(slow.seen("/shelf")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hook", "limit", "value"), [("backtrack", "stall", "4s"), ("hoard_in_a_child", "memory", "300MB")]
)
def test_a_crawl_without_a_supervisor_keeps_its_limits(project, web, hook, limit, value):
    web.stock(range(2))
    project.write("sites/hooks.py", HOOKS)
    project.site(hooked(hook) + f"limits: {{{limit}: {value}}}")
    project.run("crawl", "shop", exits=1)
    (finding,) = project.status()["findings"]
    assert finding["code"] == "limit" and f"limits.{limit}" in finding["message"]


@pytest.mark.slow
def test_a_hook_that_blocks_is_not_taken_for_killed_and_its_one_alert_names_it(project, web, new_web):
    hook = new_web()
    hook["/alert"] = "thanks"
    project.env["CRAWLER_NOTIFY"] = f"json://127.0.0.1:{hook.port}/alert"
    web.stock(range(2))
    project.write("sites/hooks.py", HOOKS)
    project.site(hooked("hang") + "limits: {stall: 40s}")
    process = project.start("crawl", "shop")
    wait_until((project.folder / "hanging").exists)
    with project.store() as store:
        (before,) = runs_of(store)
        wait_until(lambda: is_live(runs_of(store)[0], before.update_time + SILENCE + 5000))
    assert process.wait(120) == 1
    (alert,) = hook.requests
    assert "no progress for 40 s, at hooks.py:" in json.loads(alert.body)["message"]


@pytest.mark.slow
def test_one_stop_ends_a_hook_that_hangs(project, web):
    web.stock(range(2))
    project.write("sites/hooks.py", HOOKS)
    project.site(hooked("hang") + "schedule: 1d")
    batch = project.start("crawl", "--due", stderr=subprocess.PIPE, text=True)
    wait_until((project.folder / "hanging").exists)
    batch.terminate()
    assert "Stopping" in batch.communicate(timeout=120)[1]
    assert batch.returncode == 130
    with project.store() as store:
        timing = timings(store, [KnownSite("shop", "shop", schedule="1d")], {"shop": runs_of(store)[0]}, store.now())
    assert timing["shop"].next_run == timing["shop"].now


QUITTING = """
    import sys, scrapy

    class Quitting(scrapy.Spider):
        name = "quitting"
        start_urls = ["URL/book/1"]

        def parse(self, response):
            yield {"name": "lamp"}
            sys.exit(0)
"""


@pytest.mark.slow
@pytest.mark.parametrize("sites", ["quitting", "--all"])
def test_sys_exit_in_a_callback_fails_the_run_and_is_named(project, web, sites):
    web.stock(range(2))
    project.write("sites/spiders/quitting.py", QUITTING)
    project.run("crawl", sites, exits=1)
    (problem,) = project.status("quitting")["problems"]
    assert re.search(r"spiders/quitting.py:\d+ called sys.exit\(0\)", problem)


@pytest.mark.slow
def test_native_code_that_heeds_no_signal_is_ended_and_named(project, web):
    web.stock(range(2))
    project.write("sites/hooks.py", HOOKS)
    project.site(hooked("spin") + "limits: {stall: 4s}")
    project.run("crawl", "shop", exits=-signal.SIGPROF)
    assert " in spin" in project.output


@pytest.mark.slow
@pytest.mark.parametrize(("hook", "outcome"), [("backtrack", "failed"), ("leave_a_thread", "ok")])
def test_a_process_that_hangs_ends_without_its_supervisor(project, web, hook, outcome):
    web.stock(range(2))
    project.write("sites/hooks.py", HOOKS)
    project.site(hooked(hook) + "limits: {stall: 4s}")
    batch = project.start("crawl", "--all")
    wait_until((project.folder / "hanging").exists)
    children = psutil.Process(batch.pid).children()
    batch.kill()
    wait_until(lambda: not any(map(is_at_work, children)), seconds=120)
    assert project.status()["outcome"] == outcome


def is_at_work(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_the_sites_of_a_shared_process_that_dies_resume_alone_and_nobody_hears(project, web, new_web):
    hook = new_web()
    hook["/alert"] = "thanks"
    project.env["CRAWLER_NOTIFY"] = f"json://127.0.0.1:{hook.port}/alert"
    web.stock(range(12), per_page=12)
    for name in "ab":
        project.site(BOOKS, name, delay=0.1)

    def workers():
        with project.store() as store:
            return [name for run in runs_of(store) for name in run.coordination.workers]

    batch = project.start("crawl", "--all", "-a", "fresh=true", stderr=subprocess.PIPE, text=True)
    wait_until(lambda: len(web.seen("/book")) > 2 and len(workers()) == 2)
    os.kill(int(workers()[0].partition("-")[0]), signal.SIGKILL)
    assert "killed by signal 9; it goes on" in batch.communicate(timeout=90)[1]
    assert batch.returncode == 0
    assert [len(project.stored(name)) for name in "ab"] == [12, 12]
    with project.store() as store:
        assert [run.outcome for run in runs_of(store)] == ["ok", "ok"]
    assert hook.requests == []


@pytest.mark.parametrize("sites", ["stuck", "--all"])
def test_a_second_sigterm_ends_any_wait(project, web, sites):
    web.stock(range(2))
    project.write("sites/hooks.py", HOOKS)
    project.site(hooked("hang"), "stuck")
    process = project.start("crawl", sites)
    wait_until((project.folder / "hanging").exists)
    process.terminate()
    with pytest.raises(Exception, match="timed out"):
        process.wait(0.5)
    process.terminate()
    assert process.wait(30) == 130
    assert project.status("stuck")["outcome"] == "interrupted"


def test_a_spider_file_that_takes_its_process_down_on_import_stops_no_site(project, web):
    web.stock(range(2))
    project.site(BOOKS)
    project.write("sites/spiders/native.py", "import os\nos._exit(7)")
    project.run("crawl", "--all", exits=2)
    assert len(project.stored()) == 2 and "native: " in project.output


def test_a_retry_asks_only_for_what_is_missing_and_is_told_to_nobody(project, web, new_web):
    hook = new_web()
    hook["/alert"] = hook["/alive"] = "thanks"
    project.env["CRAWLER_NOTIFY"] = f"json://127.0.0.1:{hook.port}/alert"
    project.env["CRAWLER_HEARTBEAT"] = f"{hook.url}/alive"
    web.stock(range(10), per_page=10)
    down = {f"/book/{number}": web.pages[f"/book/{number}"] for number in range(4)}
    web.pages |= dict.fromkeys(down, Answer(status=503))
    project.site(BOOKS + "schedule: '@daily'\nretry: [0.1s, 20m]", retries=0)
    with open_store(project.store_url) as store:
        look_before(store, minutes=5)
    project.run("crawl", "--due", exits=3)
    assert "retrying" in project.output
    web.pages |= down
    web.take_targets()
    project.run("crawl", "--due")
    assert sorted(request.path for request in web.seen("/book")) == sorted(down)
    assert len(project.stored()) == 10 and not any(item.gone_time for item in project.stored())
    assert [request.path for request in hook.requests] == ["/alive"] * 2


@pytest.mark.parametrize(("status", "state"), [(503, "retrying"), (401, "failed")])
def test_a_login_that_is_down_is_retried_and_one_that_refuses_is_not(project, web, status, state):
    web.stock(range(2))
    web["/login"] = Answer(status=status)
    project.site(BOOKS + "schedule: 1d\nretry: [0.1s, 20m]\nlogin: {url: 'URL/login', json: {user: ann}}", retries=0)
    with open_store(project.store_url) as store:
        look_before(store, minutes=5)
    project.run("crawl", "--due", exits=1)
    assert json.loads(project.run("status", "shop", "--json", exits=None))["state"] == state
    web["/login"] = "welcome"
    project.run("crawl", "--due")
    assert len(project.stored()) == (2 if state == "retrying" else 0)


def look_before(store, minutes):
    now, store.now = store.now(), lambda: now - minutes * 60_000
    note_look(store)


def test_a_failed_start_is_forgotten_once_its_cause_is_gone(project, web):
    web.stock(range(2))
    project.site(BOOKS + "schedule: 1d", headers='{X-Key: "${SHOP_KEY}"}')
    project.site(BOOKS.replace("URL/shelf/1", "{file: urls.txt}"), "listed")
    project.run("crawl", "listed", exits=2)
    project.run("crawl", "--due", exits=2)
    project.write("sites/urls.txt", "URL/shelf/1")
    project.env["SHOP_KEY"] = "a-key-of-the-shop"
    states = {each["site"]: each["state"] for each in json.loads(project.run("status", "--json", exits=1))}
    assert states == {"listed": "never run", "shop": "invalid"}, "cron may still lack the variable"
    project.run("crawl", "--due")
    assert len(project.stored()) == 2


def test_a_paused_site_runs_only_by_its_name(project, web):
    web.stock(range(2))
    project.site(BOOKS + "schedule: 1d")
    project.run("sites", "pause", "shop", "--for", "soon", exits=2)
    project.run("sites", "pause", "shop", "--for", "3d")
    project.run("crawl", "--all")
    assert web.seen() == [] and project.status()["state"] == "paused"
    assert len(project.crawl()) == 2


def test_ctrl_c_holds_until_the_site_is_next_due(project, web):
    web.stock(range(50), per_page=50)
    project.site(BOOKS + "schedule: 1d", delay=0.2)
    process = project.start("crawl", "shop")
    wait_until(lambda: web.seen("/book"))
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    web.take_targets()
    project.run("crawl", "--due")
    assert web.seen() == []


HANGING_DESTINATION = """
    import time
    from crawler.delivery import Destination

    class Hanging(Destination):
        def send(self, events):
            time.sleep(3600)
"""


@pytest.mark.slow
def test_a_destination_that_hangs_has_failed_and_its_events_wait(project, web):
    web.stock(range(2))
    project.write("hanging.py", HANGING_DESTINATION)
    project.site(BOOKS + "limits: {stall: 4s}\ndeliver: mine://here")
    project.run("crawl", "--all", "-s", 'CRAWLER_DESTINATIONS={"mine": "hanging.Hanging"}')
    (delivery,) = project.status()["deliveries"]
    assert delivery["waiting"] == 2 and "limits.stall" in delivery["error"]


@pytest.mark.slow
def test_a_check_that_does_not_import_is_a_failed_start(project, web, new_web):
    hook = new_web()
    hook["/alert"] = "thanks"
    project.env["CRAWLER_NOTIFY"] = f"json://127.0.0.1:{hook.port}/alert"
    web.stock(range(2))
    project.site(BOOKS + "schedule: 1d")
    project.write("checks.py", "import not_installed")
    look = ("crawl", "--due", "-s", "CRAWLER_CHECKS=checks.mine")
    project.run(*look, exits=2)
    (alert,) = hook.requests
    assert "not_installed" in json.loads(alert.body)["message"]
    project.write("checks.py", "def mine(run):\n    return []")
    project.run(*look)
    assert len(project.stored()) == 2
