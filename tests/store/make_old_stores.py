"""Makes the stores in `format_N` with a release that writes that format: commit 967ef0a for 1, and de846c9 for 2.

PYTHONPATH=tests python tests/store/make_old_stores.py N THAT_SCRAPY mongodb://127.0.0.1:27017
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from bson import json_util
from pymongo import MongoClient
from support.project import wait_until
from support.web import BOOKS, Answer, WebSite, page


class Release:
    def __init__(self, scrapy, url, folder):
        self.scrapy = scrapy
        self.folder = Path(folder)
        self.env = os.environ | {"CRAWLER_STORE": url, "SCRAPY_SETTINGS_MODULE": "crawler.settings", "PYTHONPATH": ""}
        (self.folder / "sites").mkdir(exist_ok=True)

    def site(self, name, text):
        (self.folder / f"sites/{name}.yaml").write_text(text)

    def run(self, *args):
        done = subprocess.run([self.scrapy, *args], cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode in (0, 3), done.stderr
        return done.stdout

    def export(self, *args):
        return list(map(json.loads, self.run("export", *args).splitlines()))

    def exports(self, site):
        return {"items": self.export(site), "changes": self.export(site, "--changes")}


def fill(release, web):
    """`shop` has history and a gone item, `known` is incremental and pushed, and `killed` was killed half way."""
    site = BOOKS.replace("URL", web.url) + "http: {delay: 0}\n"
    for name, more in (("shop", ""), ("known", "incremental: true\n"), ("killed", "")):
        release.site(name, site + more)
    web.stock(range(6, 0, -1))
    release.run("crawl", "shop")
    release.run("crawl", "known")
    release.run("sites", "push", "sites/known.yaml")
    web.stock(range(7, 1, -1))
    web["/book/3"] = page("<h1>Book 3</h1><b>£1.50</b>")
    release.run("crawl", "shop")
    web["/book/4"] = lambda request: time.sleep(60)
    command = [release.scrapy, "crawl", "killed"]
    crawl = subprocess.Popen(command, cwd=release.folder, env=release.env, stderr=subprocess.DEVNULL)
    wait_until(lambda: len(release.export("killed")) == 5)
    crawl.kill()
    crawl.wait()
    return {"url": web.url} | release.exports("shop")


def fill_daily(release, web):
    """`daily` has had an absence, a replay, a new key and a bad day, and its last announcement still waits."""

    def day(numbers, cheap=0, cents="."):
        rows = (f"<li><b>Tree {n}</b><i>£{n + 20 - (n == cheap)}{cents}25</i><u>T-{n}</u></li>" for n in numbers)
        web["/trees"] = page("".join(rows))
        release.run("crawl", "daily")
        times.append(datetime.now(UTC).isoformat())

    def site(key="name", more=""):
        fields = f"{{name: b, price: {{css: i, type: price}}{more}}}"
        text = f"start: {web.url}/trees\npages: {{tree: {{rows: li, key: {key}, fields: {fields}}}}}\n"
        release.site("daily", text + f"announce: [{{when: new, to: 'json://{web.url[7:]}/hook'}}]\n")
        return text

    times = []
    web["/hook"] = page("")
    site()
    day(range(1, 13))
    day(range(2, 13), cheap=5)
    day(range(1, 14), cheap=6)
    site(more=", code: u")
    release.run("replay", "daily", "--write")
    text = site("code", ", code: u")
    day(range(1, 14), cheap=7)
    web["/hook"] = Answer(status=500)
    day(range(1, 15), cheap=7, cents="")
    as_of = {each: release.export("daily", "--as-of", each) for each in times}
    return {"site": text, "as_of": as_of} | release.exports("daily")


def exports_after_each_undo(release):
    return [release.run("undo", "daily") and release.exports("daily") for _ in range(6)]


def make(version, release, web, dump):
    expected = fill(release, web)
    if version > 1:
        expected["daily"] = fill_daily(release, web)
    dump()
    if version > 1:
        expected["daily"]["undone"] = exports_after_each_undo(release)
    return expected


def main(version, scrapy, mongo_server):
    def dump_sqlite():
        lines = [*sqlite3.connect(f"{folder}/old.db").iterdump(), f"PRAGMA user_version = {version};", ""]
        (target / "sqlite.sql").write_text("\n".join(lines))

    def dump_mongo():
        with open(target / "mongodb.jsonl", "w") as file:
            for name in sorted(db.list_collection_names()):
                for kind, rows in (("index", db[name].list_indexes()), ("document", db[name].find())):
                    file.writelines(json_util.dumps([name, kind, row]) + "\n" for row in rows)

    web = WebSite()
    target = Path(__file__).with_name(f"format_{version}")
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, MongoClient(mongo_server) as client:
        db = client[f"format_{version}_{os.getpid()}"]
        expected = {
            "sqlite": make(version, Release(scrapy, f"sqlite:///{folder}/old.db", folder), web, dump_sqlite),
            "mongodb": make(version, Release(scrapy, f"{mongo_server}/{db.name}", folder), web, dump_mongo),
        }
        client.drop_database(db)
    (target / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
