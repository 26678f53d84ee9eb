"""The soak's kills at the moments that a random one would miss: during the verdict, `undo` and the migration."""

import os
import random
import sqlite3
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from pathlib import Path

from benchmarks.harness import SITEWRIGHT
from crawler.changes import journal
from crawler.runs.records import runs_of
from crawler.store import open_store

KILLS = 3
ROWS_A_PAGE = 250
SITE = "moments"
SITE_FILE = """
start: http://127.0.0.1:{port}/0.html
http: {{delay: 0}}
pages:
  list:
    rows: li
    key: number
    fields: {{number: {{css: b, type: int}}, price: {{css: i, type: price}}}}
    next: a[rel=next]
"""
FORMAT_1 = Path(__file__).parent.parent / "tests/store/format_1"
_COPIES_OF_EACH_ITEM = 10_000


class SoakError(Exception):
    pass


def kill(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args: object) -> None:
        pass


class Moments:
    def __init__(self, url: str, folder: Path, seed: int, closing: ExitStack) -> None:
        self._url = url
        self._folder = folder
        self._random = random.Random(seed)
        self._closing = closing
        self._is_mongo = url.startswith("mongodb")
        self._store = closing.enter_context(open_store(url))
        (folder / "www").mkdir()
        server = closing.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder / "www")))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        closing.callback(server.shutdown)
        (folder / f"{SITE}.yaml").write_text(SITE_FILE.format(port=server.server_port))
        count = 1500 if self._is_mongo else 20_000
        self._day_one = {number: number + 10.5 for number in range(count)}
        self._day_two = {number: number + 10.5 - number % 2 for number in range(count // 50, count + count // 50)}

    def verdict(self) -> str:
        def is_finishing(since: int) -> bool:
            run = runs_of(self._store, SITE)[-1]
            return run.end_time is None and bool(run.verdict) and run.update_time > since

        self._publish(self._day_one)
        self._finish("crawl", f"{SITE}.yaml")
        self._publish(self._day_two)
        kills = 0
        while kills < KILLS and not self._has_ended(2):
            kills += self._kill_when(partial(is_finishing, self._store.now()), "crawl", f"{SITE}.yaml")
        if not self._has_ended(2):
            self._finish("crawl", f"{SITE}.yaml")
        changed = [number for number, price in self._day_two.items() if self._day_one.get(number, price) != price]
        self._check(self._day_one | self._day_two, set(self._day_one) - set(self._day_two), len(changed))
        return f"{kills} kills during the verdict; {len(changed):,} changes, each recorded once; gone items right"

    def undo(self) -> str:
        def last_entry() -> object:
            return next((events[0].seq for events in journal.undoable(self._store, SITE, action)), None)

        action = journal.action_ends(self._store, SITE)[0].action
        kills = 0
        while kills < KILLS and (last := last_entry()):
            kills += self._kill_when(lambda last=last: last_entry() not in (last, None), "undo", SITE)
        if last_entry():
            self._finish("undo", SITE)
        self._check(self._day_one, set(), 0)
        return f"{kills} kills during undo; all {len(self._day_one):,} items as they were the day before"

    def migration(self) -> str:
        url, has_begun = self._old_mongo() if self._is_mongo else self._old_sqlite()
        was_killed = self._kill_when(has_begun, "status", url=url, most_delay=0.02)
        with open_store(url) as store:
            found = store.count_items("shop"), sum(map(len, store.scan_items("shop"))), len(runs_of(store, "shop"))
        items = 7 if self._is_mongo else 7 * (_COPIES_OF_EACH_ITEM + 1)
        if found != (items, items, 2):
            raise SoakError(f"after the migration, items counted, items read and runs were {found}")
        return f"{was_killed:d} kill during the migration; all {items:,} items of format 1 there"

    def _old_sqlite(self) -> tuple[str, Callable[[], bool]]:
        with closing(sqlite3.connect(self._folder / "old.db")) as db:
            db.executescript(
                f"""PRAGMA journal_mode = WAL; {(FORMAT_1 / "sqlite.sql").read_text()}
                UPDATE records SET record = json_remove(record, '$.workers');
                WITH RECURSIVE copy (n) AS (SELECT 1 UNION SELECT n + 1 FROM copy LIMIT {_COPIES_OF_EACH_ITEM})
                INSERT INTO items SELECT NULL, site, key || n, page, url, create_time, update_time, change_time,
                gone_time, task, seen, pending, start, data FROM copy, items WHERE site = 'shop'"""
            )
        probe = sqlite3.connect(self._folder / "old.db", timeout=0, isolation_level=None)
        self._closing.callback(probe.close)

        def is_locked() -> bool:
            try:
                probe.executescript("BEGIN IMMEDIATE; ROLLBACK")
            except sqlite3.OperationalError:
                return True
            return False

        return f"sqlite:///{self._folder}/old.db", is_locked

    def _old_mongo(self) -> tuple[str, Callable[[], bool]]:
        from bson import json_util

        from crawler.store.mongo import MongoClient

        db = self._closing.enter_context(MongoClient(url := f"{self._url}_old")).get_database()
        for name, kind, row in map(json_util.loads, (FORMAT_1 / "mongodb.jsonl").read_text().splitlines()):
            if kind == "index":
                db.command("createIndexes", name, indexes=[row])
            elif row.get("site") != "killed":
                db[name].insert_one(row)
        return url, lambda: "is_migrating" in db.records.find_one("format")

    def _publish(self, prices: dict[int, float]) -> None:
        rows = [f"<li><b>{number}</b><i>${price}0</i></li>" for number, price in prices.items()]
        for first in range(0, len(rows), ROWS_A_PAGE):
            end = first + ROWS_A_PAGE
            more = f'<a rel="next" href="/{end}.html">More</a>' if end < len(rows) else ""
            (self._folder / f"www/{first}.html").write_text(
                f"<html lang='en'><ul>{''.join(rows[first:end])}</ul>{more}"
            )

    def _has_ended(self, runs: int) -> bool:
        return sum(run.end_time is not None for run in runs_of(self._store, SITE)) >= runs

    def _check(self, prices: dict[int, float], gone: set[int], changes: int) -> None:
        items = list(chain.from_iterable(self._store.scan_items(SITE)))
        checks = {
            "values": sorted((item.values["number"], item.values["price"]) for item in items) == sorted(prices.items()),
            "gone items": {item.values["number"] for item in items if item.gone_time} == gone,
            "pending values": not any(item.pending for item in items),
            "changes": sum(map(len, self._store.scan_changes(SITE))) == changes,
        }
        if wrong := [name for name, holds in checks.items() if not holds]:
            raise SoakError(f"wrong {', '.join(wrong)}")

    def _start(self, *args: str, url: str | None = None) -> subprocess.Popen[bytes]:
        env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        env |= {"CRAWLER_STORE": url or self._url, "CRAWLER_NOTIFY": "", "TMPDIR": str(self._folder)}
        with open(self._folder / "moments.log", "ab") as log:
            process = subprocess.Popen([*SITEWRIGHT, *args], cwd=self._folder, env=env, stdout=log, stderr=log)
        self._closing.callback(kill, process)
        return process

    def _finish(self, *args: str) -> None:
        if code := self._start(*args).wait():
            raise SoakError(f"{args[0]} exited with {code}")

    def _kill_when(
        self, is_due: Callable[[], bool], *args: str, url: str | None = None, most_delay: float = 0.1
    ) -> bool:
        """False if the command came to its end first."""
        process = self._start(*args, url=url)
        while process.poll() is None and not is_due():
            time.sleep(0.01)
        time.sleep(self._random.uniform(0, most_delay))
        if (code := process.poll()) not in (None, 0):
            raise SoakError(f"{args[0]} exited with {code}")
        kill(process)
        return code is None
