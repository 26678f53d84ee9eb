import tempfile
import threading
from itertools import count

import pytest
from scrapy.settings import Settings
from support.inboxes import Webhook

from crawler.alerts import services
from crawler.alerts.digest import send_digest
from crawler.alerts.state import ALERT
from crawler.alerts.trouble import Recipients, after_run, before_run, site_failed_to_load, store_failed
from crawler.config.catalog import Catalog
from crawler.items import DAY
from crawler.runs.findings import Code, Finding
from crawler.runs.known_sites import clear_load_error, known_site
from crawler.runs.messages import OUTBOX
from crawler.runs.records import Run, save_run
from crawler.runs.status import site_status
from crawler.store import open_store
from crawler.store.migration import records

SITE = "start: https://shop.test/\npages: {p: {fields: {name: h1}}}\n"
_numbers = count()


def save(store, outcome, *problems, site="shop", age=0):
    now = store.now() - age
    end = None if outcome == "running" else now
    run = Run(f"r{next(_numbers)}", site, "", "", "", now, now, end_time=end, outcome=outcome)
    for problem in problems:
        run.add_finding(problem if isinstance(problem, Finding) else Code.RUN_FAILED.finding(site, problem))
    save_run(store, run)
    return run


@pytest.fixture
def crawl(store, hook):
    """A day's run with this outcome. Gives what the webhook heard."""
    clock = [store.now()]
    store.now = lambda: clock.__setitem__(0, clock[0] + 1) or clock[0]

    def crawl(outcome, *problems, to=None, is_killed=False):
        clock[0] += DAY
        who = Recipients.of(Settings(), to or hook.address)
        before_run(store, "shop", who)
        run = save(store, outcome, *problems)
        if not is_killed:
            after_run(store, run, who)
            after_run(store, run, who)
        return hook.take()

    return crawl


def emptied(field, found):
    return Code.FIELD_EMPTIED.finding("shop", f"field '{field}' was found in {found} of 20", page="p", field=field)


def test_values_that_are_believed_at_last_are_told_with_the_way_back(crawl):
    (heard,) = crawl("ok", Code.BELIEVED.finding("shop", "12 prices are now stored", alarm=False))
    assert "12 prices" in heard and "undo shop" in heard


def test_lasting_trouble_gets_short_and_rarer_reminders(crawl):
    assert crawl("ok") == []
    days = [crawl("degraded", emptied("price", n)) for n in range(17)]
    assert [day for day, heard in enumerate(days) if heard] == [0, 1, 2, 4, 8, 15]
    assert "price" in days[0][0] and "price" not in days[1][0] and "as since" in days[1][0]
    assert "'name'" in crawl("degraded", emptied("name", 0))[0]
    assert "ok again" in crawl("ok")[0]
    assert crawl("ok") == []


def test_an_alert_waits_for_a_service_that_is_down(crawl, hook, store):
    hook.is_up = False
    assert crawl("failed", "HTTP 404") == crawl("ok") == []
    status = site_status(store, "shop")
    assert status.exit_code == 3 and "2 messages are not delivered" in status.problems[0]
    assert str(hook.address) not in str(store.records(OUTBOX))
    hook.is_up = True
    trouble, relief = crawl("ok")
    assert "HTTP 404" in trouble and "as of" in trouble and "ok again" in relief
    assert store.records(OUTBOX) == []


def test_each_address_hears_once_and_a_mended_one_too(crawl, hook, web):
    other = Webhook(web, "/other")
    assert len(crawl("failed", "HTTP 404", to=[hook.address, other.address + "-typo"])) == 1
    assert crawl("interrupted", to=[hook.address, other.address]) == []
    assert len(other.take()) == 1


def test_a_kill_after_the_verdict_or_during_the_run_is_reported_by_the_next(crawl):
    assert crawl("degraded", "no price", is_killed=True) == []
    assert "no price" in crawl("running", is_killed=True)[0]
    killed, relief = crawl("ok")
    assert "was killed" in killed and "ok again" in relief


def test_a_message_whose_address_was_removed_is_no_trouble_but_is_kept(crawl, hook, store):
    hook.is_up = False
    crawl("failed", "HTTP 404")
    before_run(store, "shop", Recipients())
    assert site_status(store, "shop").undelivered == []
    hook.is_up = True
    assert "HTTP 404" in crawl("interrupted")[0]


def test_a_store_that_is_down_is_not_told_of_every_minute(hook, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for is_up in (False, True, True):
        hook.is_up = is_up
        store_failed("shop", Recipients.of(Settings(), hook.address), "the disk is full")
    assert len(hook.take()) == 1


def test_a_new_address_hears_nothing_of_old_runs(crawl, store):
    save(store, "failed", "long ago")
    assert crawl("ok") == []


def test_an_alert_that_format_1_left_open_is_closed(crawl, store):
    store.put_record(ALERT, "shop", "open", {"run": "old"})
    records.migrate(store, "shop")
    assert "ok again" in crawl("ok")[0]


def test_workers_that_end_together_send_one_alert(store_url, hook, monkeypatch):
    who, send = Recipients.of(Settings(), hook.address), services.send
    with open_store(store_url) as store:
        run = save(store, "failed", "HTTP 500")

        def other_worker():
            with open_store(store_url) as its_store:
                after_run(its_store, run, who)

        def slow_send(*args):
            monkeypatch.setattr(services, "send", send)
            thread = threading.Thread(target=other_worker)
            thread.start()
            thread.join()
            send(*args)

        monkeypatch.setattr(services, "send", slow_send)
        after_run(store, run, who)
    assert len(hook.take()) == 1


@pytest.fixture
def settings(store_url, tmp_path):
    return Settings({"CRAWLER_STORE": store_url, "CRAWLER_SITES": str(tmp_path)})


def test_a_batch_sends_one_digest_to_each_address(store, settings, hook, web, tmp_path):
    own = Webhook(web, "/own")
    settings["CRAWLER_NOTIFY"] = hook.address
    files = {"a": f"notify: {own.address}", "b": "", "fine": "", "late": "schedule: 1h", "typo": "pagez: 1"}
    for name, more in files.items():
        (tmp_path / f"{name}.yaml").write_text(SITE + more)
    save(store, "ok", site="late", age=DAY)
    save(store, "failed", "closed down", site="retired")
    child = Settings({**settings, "CRAWLER_DIGEST": True})
    for site, outcome, notify in (("a", "failed", own.address), ("b", "degraded", ()), ("fine", "ok", ())):
        after_run(store, save(store, outcome, f"trouble of {site}", site=site), Recipients.of(child, notify))
    assert hook.take() == own.take() == []
    send_digest(settings)
    send_digest(settings)
    ((digest,), (single,)) = hook.take(), own.take()
    assert "4 sites need attention" in digest and "fine" not in digest and "retired" not in digest
    assert all(words in digest for words in ("trouble of a", "trouble of b", "late is overdue", "pagez"))
    assert "a has failed" in single and "trouble of b" not in single


def test_a_file_that_is_not_even_yaml_alerts_the_addresses_of_its_base(settings, hook, tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK", hook.address)
    (tmp_path / "_base.yaml").write_text('notify:\r\n\r\n  - "${HOOK}"\r\nhttp: {delay: 1}\r\n')
    (tmp_path / "shop.yaml").write_text("extends: _base\npages: {p: [}\n")
    for _ in range(2):
        site_failed_to_load(settings, "shop", "shop.yaml:2: not YAML")
    (heard,) = hook.take()
    assert "shop does not load" in heard and "shop.yaml:2" in heard


def test_a_missing_variable_shows_in_status_but_a_mistyped_call_does_not(store, settings, hook, tmp_path):
    settings["CRAWLER_NOTIFY"] = hook.address
    (tmp_path / "shop.yaml").write_text(SITE)

    def state():
        return site_status(store, known_site(store, Catalog(tmp_path), "shop")).state

    site_failed_to_load(settings, "shop", "-a htp: unknown key", overridden=True)
    site_failed_to_load(settings, "shpo", "there is no site 'shpo'")
    assert (hook.take(), state()) == ([], "never run")
    site_failed_to_load(settings, "shop", "the environment variable KEY is not set")
    assert (len(hook.take()), state()) == (1, "invalid")
    clear_load_error(store, "shop")
    assert state() == "never run"
