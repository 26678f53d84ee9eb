"""Sitewright alone, on inputs other than the three jobs, each against a plain catalogue crawl in the same run.

python -m benchmarks.wide [CASE...]     MongoDB is measured where --mongo names a server.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks import jobs
from benchmarks.documents import documents
from benchmarks.harness import SITEWRIGHT, Usage, free_port, measure, nginx, scratch, serving
from crawler.store import open_store

PRODUCTS = 3000
PAGES = PRODUCTS + PRODUCTS // jobs.PER_LIST
FAST = "http: {delay: 0, concurrency: 32}\n"
ROW_PAGES, ROWS = 100, 500
SMALL_FILE, FILE_ROWS = 20, 20_000
LATENCY = 0.1


@dataclass
class Bench:
    root: Path
    url: str
    mongo: str | None

    @property
    def catalogue(self) -> str:
        return jobs.CATALOGUE_SITE.format(url=self.url)


Result = tuple[str, int, str, Usage]
"""A label, how many of which unit were done, and what that took."""


def crawl(folder: Path, site: str, items: int, *args: str, store: str | None = None) -> Usage:
    (folder / "job.yaml").write_text(site, encoding="utf-8")
    store = store or f"sqlite:///{folder}/crawler.db"
    usage = measure([*SITEWRIGHT, "crawl", "job.yaml", *args], folder, {"CRAWLER_STORE": store})
    with open_store(store) as opened:
        if (stored := opened.count_items("job")) != items:
            raise SystemExit(f"{stored} items were stored, not {items}")
    return usage


def once(site: str, items: int, *args: str) -> Usage:
    with scratch() as folder:
        return crawl(folder, site, items, *args)


def stored(bench: Bench) -> Iterator[Result]:
    with scratch() as folder:
        env = {"CRAWLER_STORE": f"sqlite:///{folder}/crawler.db"}
        yield "catalogue", PAGES, "page", crawl(folder, bench.catalogue, PRODUCTS)
        yield "second run", PAGES, "page", crawl(folder, bench.catalogue, PRODUCTS)
        yield "incremental, no news", 1, "run", crawl(folder, bench.catalogue, PRODUCTS, "-a", "incremental=true")
        yield "status", 1, "run", measure([*SITEWRIGHT, "status", "job"], folder, env)
        yield "export", 1, "run", measure([*SITEWRIGHT, "export", "job", "-O", "all.csv"], folder, env)


def changes(bench: Bench) -> Iterator[Result]:
    """A field is added and replayed, that is undone, and a run announces every item to a server that takes it."""
    with scratch() as folder, nginx(bench.root, "location /hook { return 200; }") as url:
        env = {"CRAWLER_STORE": f"sqlite:///{folder}/crawler.db"}
        site = bench.catalogue + f"announce: {{when: new, to: '{url.replace('http', 'json')}/hook'}}\n"
        (folder / "job.yaml").write_text(site)
        measure([*SITEWRIGHT, "crawl", "job.yaml", "-a", "scope.max_pages=60"], folder, env)
        yield "with announcements", PAGES, "page", crawl(folder, site, PRODUCTS)
        replay = [*SITEWRIGHT, "replay", "job.yaml", "-a", "pages.product.fields.heading=h1", "--write"]
        yield "replay", PAGES, "page", measure(replay, folder, env)
        yield "undo", PRODUCTS, "item", measure([*SITEWRIGHT, "undo", "job"], folder, env)
        yield "WARC export", PAGES, "page", measure([*SITEWRIGHT, "export", "job", "-O", "all.warc.gz"], folder, env)


def options(bench: Bench) -> Iterator[Result]:
    yield "with a feed", PAGES, "page", once(bench.catalogue, PRODUCTS, "-O", "all.jsonl")
    yield "two workers", PAGES, "page", once(bench.catalogue, PRODUCTS, "-a", "workers=2")
    by_axes = bench.catalogue + "".join(
        f"      spec{n}: {{xpath: '(//th)[{n}]/following-sibling::td[1]'}}\n" for n in range(1, 4)
    )
    yield "XPath with axes", PAGES, "page", once(by_axes, PRODUCTS)
    with nginx(bench.root, 'add_header Set-Cookie "session=abc123; Path=/";') as url:
        yield "a cookie on every page", PAGES, "page", once(jobs.CATALOGUE_SITE.format(url=url), PRODUCTS)


def rows(bench: Bench) -> Iterator[Result]:
    dice = random.Random(2)
    months = ["Januar", "März", "Mai", "Oktober", "Dezember"]
    (bench.root / "rows").mkdir()
    for page in range(1, ROW_PAGES + 1):
        table = [
            {
                "id": page * ROWS + row,
                "name": f"Ware {dice.random():.6f}",
                "price": f"{dice.randint(1, 9)}.{dice.randint(100, 999)},{dice.randint(10, 99)} €",
                "day": f"{dice.randint(1, 28)}. {dice.choice(months)} {dice.randint(1990, 2025)}",
            }
            for row in range(ROWS)
        ]
        cells = "".join(
            "<tr>" + "".join(f'<td class="{k}">{v}</td>' for k, v in row.items()) + "</tr>\n" for row in table
        )
        (bench.root / f"rows/{page}.html").write_text(
            f'<html lang="de"><table>{cells}</table></html>', encoding="utf-8"
        )
        (bench.root / f"rows/{page}.json").write_text(json.dumps({"rows": [{"ware": row} for row in table]}))
    names = ("id", "name", "price", "day")
    cases = {
        "rows": ("html", "tr", {name: f".{name}" for name in names}),
        "rows by XPath": ("html", {"xpath": "//tr"}, {name: {"xpath": f"td[{n}]"} for n, name in enumerate(names, 1)}),
        "rows with dates, prices": (
            "html",
            "tr",
            {"id": {"css": ".id", "type": "int"}, "name": ".name"}
            | {"price": {"css": ".price", "type": "price"}, "day": {"css": ".day", "type": "date"}},
        ),
        "JSON API": ("json", {"jmes": "rows"}, {name: {"jmes": f"ware.{name}"} for name in names}),
    }
    for label, (ending, selector, fields) in cases.items():
        page_type = {"rows": selector, "fields": fields, "key": "id", "next": {"template": f"{{page}}.{ending}"}}
        site = f"start: {bench.url}/rows/1.{ending}\n{FAST}pages: {json.dumps({'table': page_type})}"
        yield label, ROW_PAGES * ROWS, "item", once(site, ROW_PAGES * ROWS)


def formats(bench: Bench) -> Iterator[Result]:
    """The same number of rows in many small files, and in one large one."""
    for size in (SMALL_FILE, FILE_ROWS):
        files = FILE_ROWS // size
        for number, document in enumerate(documents(size)):
            name = f"{size}-{number}.{document.ending}"
            (bench.root / name).write_bytes(document.body)
            start = {"url": f"{bench.url}/{name}?{{file}}", "each": {"file": {"from": 1, "to": files}}}
            site = f"start: {json.dumps(start)}\n{FAST}pages: {json.dumps({'file': document.page_type})}"
            yield f"{document.label}, {size:,} rows a file", FILE_ROWS, "row", once(site, files * document.items)


def each(bench: Bench) -> Iterator[Result]:
    """A range of days as start URLs, and as the links of one page."""
    (bench.root / "day.html").write_text("<html><h1>A day</h1></html>")
    for days in (SMALL_FILE, PRODUCTS):
        each_day = {"day": {"from": f"{days - 1} days ago", "to": "today"}}
        day = {"fields": {"title": "h1"}}
        sites = {
            "start": {"start": {"url": f"{bench.url}/day.html?{{day}}", "each": each_day}, "pages": {"day": day}},
            "link": {
                "start": f"{bench.url}/day.html",
                "pages": {"days": {"follow": {"each": each_day, "format": "?{day}", "page": "day"}}, "day": day},
            },
        }
        for label, site in sites.items():
            text = FAST + "".join(f"{key}: {json.dumps(value)}\n" for key, value in site.items())
            yield f"each on a {label}, {days:,} days", days, "page", once(text, days)


def chain(bench: Bench) -> Iterator[Result]:
    pages = 2000
    (bench.root / "chain").mkdir()
    for page in range(1, pages + 1):
        onward = f'<a href="{page + 1}.html">Next</a>' if page < pages else ""
        (bench.root / f"chain/{page}.html").write_text(f"<html><ul><li>{page}a<li>{page}b</ul>{onward}</html>")
    site = f"start: {bench.url}/chain/1.html\n{FAST}pages: {{list: {{rows: li, fields: {{v: li}}, next: a}}}}"
    yield "a list, page by page", pages, "page", once(site, 2 * pages)


def transport(bench: Bench) -> Iterator[Result]:
    pem = bench.root / "self.pem"
    certify = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*certify, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    with nginx(bench.root, f"gzip on; ssl_certificate {pem}; ssl_certificate_key {pem};", tls=True) as url:
        site = jobs.CATALOGUE_SITE.format(url=url)
        yield "gzip and TLS", PAGES, "page", once(site, PRODUCTS, "-a", "http.verify_tls=false")
        as_browser = "-a", "http.verify_tls=false", "-a", "http.user_agent=browser"
        yield "gzip and TLS, as a browser", PAGES, "page", once(site, PRODUCTS, *as_browser)
        if not shutil.which("tinyproxy"):
            return
        with ExitStack() as servers:
            ports = [free_port(), free_port()]
            for port in ports:
                config = bench.root / f"{port}.conf"
                config.write_text(f"Port {port}\nListen 127.0.0.1\nMaxClients 200\nLogLevel Critical\nTimeout 60\n")
                servers.enter_context(serving(["tinyproxy", "-d", "-c", config], port))
            proxies = f"http.proxies={[f'http://127.0.0.1:{port}' for port in ports]}"
            yield (
                "the same through proxies",
                PAGES,
                "page",
                once(site, PRODUCTS, "-a", "http.verify_tls=false", "-a", proxies),
            )


def latency(bench: Bench) -> Iterator[Result]:
    port = free_port()
    with serving(
        [sys.executable, Path(__file__).with_name("slow_server.py"), bench.root, str(port), str(LATENCY)], port
    ):
        site = jobs.CATALOGUE_SITE.format(url=f"http://127.0.0.1:{port}")
        start_up = once(site, jobs.PER_LIST, "-a", "pages.list.detail=null", "-a", "pages.list.next=null")
        usage = once(site, PRODUCTS)
    share = PAGES * LATENCY / 32 / (usage.wall - start_up.wall)
    yield f"100 ms latency: {share:.0%} of the limit", PAGES, "page", usage


def mongo(bench: Bench) -> Iterator[Result]:
    if not bench.mongo:
        return
    from crawler.store.mongo import MongoClient

    name = f"sitewright_bench_{uuid.uuid4().hex}"
    with MongoClient(bench.mongo) as client, scratch() as folder:
        try:
            before = client.admin.command("serverStatus")["network"]["numRequests"]
            usage = crawl(folder, bench.catalogue, PRODUCTS, store=f"{bench.mongo}/{name}")
            trips = client.admin.command("serverStatus")["network"]["numRequests"] - before
        finally:
            client.drop_database(name)
    yield f"MongoDB: {trips * 1000 / PAGES:.0f} trips/1,000 pages", PAGES, "page", usage


CASES: list[Callable[[Bench], Iterator[Result]]] = [
    stored,
    changes,
    options,
    rows,
    formats,
    each,
    chain,
    transport,
    latency,
    mongo,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(case.__name__ for case in CASES))
    parser.add_argument("--mongo", metavar="URL")
    chosen = parser.parse_args()
    with scratch() as root, nginx(root) as url:
        jobs.write_catalogue(root, PRODUCTS)
        bench = Bench(root, url, chosen.mongo)
        plain = once(bench.catalogue, PRODUCTS).cpu / PAGES
        print(f"{'':38}{'CPU ms':>9} {'per':5}{'catalogue pages':>16}{'wall s':>8}{'peak MB':>9}")
        for case in CASES:
            for label, count, unit, usage in case(bench) if not chosen.cases or case.__name__ in chosen.cases else ():
                each = usage.cpu / count
                print(
                    f"{label:38}{each * 1000:9.3f} {unit:5}{each / plain:16.2f}{usage.wall:8.1f}{usage.memory:9.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
