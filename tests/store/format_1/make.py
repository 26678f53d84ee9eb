"""Makes the stores in this folder with a release that writes format 1, such as commit 967ef0a.

PYTHONPATH=tests python tests/store/format_1/make.py THAT_SCRAPY mongodb://127.0.0.1:27017
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bson import json_util
from pymongo import MongoClient
from support.project import wait_until
from support.web import BOOKS, WebSite, page

HERE = Path(__file__).parent


def fill(scrapy, url, web, folder):
    """`shop` has history and a gone item, `known` is incremental and pushed, and `killed` was killed half way."""
    env = os.environ | {"CRAWLER_STORE": url, "SCRAPY_SETTINGS_MODULE": "crawler.settings", "PYTHONPATH": ""}

    def run(*args):
        return subprocess.run([scrapy, *args], cwd=folder, env=env, check=True, capture_output=True, text=True).stdout

    site = BOOKS.replace("URL", web.url) + "http: {delay: 0}\n"
    (folder / "sites").mkdir(exist_ok=True)
    for name, more in (("shop", ""), ("known", "incremental: true\n"), ("killed", "")):
        (folder / f"sites/{name}.yaml").write_text(site + more)
    web.stock(range(6, 0, -1))
    run("crawl", "shop")
    run("crawl", "known")
    run("sites", "push", "sites/known.yaml")
    web.stock(range(7, 1, -1))
    web["/book/3"] = page("<h1>Book 3</h1><b>£1.50</b>")
    run("crawl", "shop")
    web["/book/4"] = lambda request: time.sleep(60)
    crawl = subprocess.Popen([scrapy, "crawl", "killed"], cwd=folder, env=env, stderr=subprocess.DEVNULL)
    wait_until(lambda: len(run("export", "killed").splitlines()) == 5)
    crawl.kill()
    crawl.wait()
    exports = {"items": run("export", "shop"), "changes": run("export", "shop", "--changes")}
    return {"url": web.url} | {name: list(map(json.loads, text.splitlines())) for name, text in exports.items()}


def main(scrapy, mongo_server):
    web = WebSite()
    with tempfile.TemporaryDirectory() as folder, MongoClient(mongo_server) as client:
        expected = {"sqlite": fill(scrapy, f"sqlite:///{folder}/old.db", web, Path(folder))}
        dump = [*sqlite3.connect(f"{folder}/old.db").iterdump(), "PRAGMA user_version = 1;", ""]
        (HERE / "sqlite.sql").write_text("\n".join(dump))
        db = client[f"format_1_{os.getpid()}"]
        expected["mongodb"] = fill(scrapy, f"{mongo_server}/{db.name}", web, Path(folder))
        with open(HERE / "mongodb.jsonl", "w") as file:
            for name in sorted(db.list_collection_names()):
                for kind, rows in (("index", db[name].list_indexes()), ("document", db[name].find())):
                    file.writelines(json_util.dumps([name, kind, row]) + "\n" for row in rows)
        client.drop_database(db)
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
