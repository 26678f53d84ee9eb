"""Kills workers, and the MongoDB under them, during one crawl, and checks that nothing is lost or doubled.

python -m benchmarks.soak [--stores sqlite,mongo] [--seeds 1,2,3] [--kills 20]

Then it kills a run during its verdict, an undo, and a migration (see `soak_moments`), and the processes and the
supervisor of a batch (see `soak_batch`).

It starts all that it kills. MongoDB needs `mongod` on PATH. A seed fixes after how many pages each fault comes and
whom it hits; what the victim is doing just then is up to the machine.
"""

import argparse
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import free_port
from benchmarks.soak_batch import BatchSoak
from benchmarks.soak_moments import Moments, SoakError, kill
from benchmarks.soak_shop import MOST_SECONDS, SITE_FILE, Shop, prices_of
from crawler.runs.records import EXIT_CODES, Outcome, runs_of
from crawler.store import Store, open_store

WORKERS = 3
PRODUCTS_PER_FAULT = 50
SITE = "soak"


class Soak:
    def __init__(self, kind: str, seed: int, kills: int, folder: Path, closing: ExitStack) -> None:
        self._folder = folder
        self._closing = closing
        self._random = random.Random(seed)
        self._began = time.monotonic()
        self._workers: list[subprocess.Popen[bytes]] = []
        self._faults = [self._replace_a_worker] * kills
        self.url = f"sqlite:///{folder}/crawler.db"
        if kind == "mongo":
            self._mongo_port = free_port()
            self.url = f"mongodb://127.0.0.1:{self._mongo_port}/soak"
            self._mongod = self._start_mongod()
            self._faults.insert(self._random.randint(0, kills), self._restart_mongod)
        self._store: Store = closing.enter_context(open_store(self.url))
        self._shop = closing.enter_context(Shop((len(self._faults) + 1) * PRODUCTS_PER_FAULT))
        threading.Thread(target=self._shop.serve_forever, daemon=True).start()
        closing.callback(self._shop.shutdown)
        address = f"127.0.0.1:{self._shop.server_port}"
        (folder / f"{SITE}.yaml").write_text(SITE_FILE.format(address=address, timeout=MOST_SECONDS))

    def crawl(self) -> None:
        shop = self._shop
        self._workers += [self._start_worker() for _ in range(WORKERS)]
        for number, fault in enumerate(self._faults):
            # The gate stays ahead of the fault, which so meets workers that are busy.
            due = number * PRODUCTS_PER_FAULT + self._random.randrange(PRODUCTS_PER_FAULT)
            shop.allow(due + PRODUCTS_PER_FAULT)
            self._wait("the crawl to go on", lambda due=due: len(shop.served) >= due)
            fault()
        # A worker that came after the end would begin a second run.
        self._wait("every worker to join", lambda: len(self._joined()) == WORKERS)
        shop.allow(shop.products)
        self._wait("the run to end", lambda: all(each.poll() is not None for each in self._workers), may_exit=True)

    def check(self) -> str:
        """Gives the figures of a soak that held."""
        shop = self._shop
        store = self._store
        wanted = Counter((number, price) for number in range(shop.products) for price in prices_of(number))
        items = (item.values for batch in store.scan_items(SITE) for item in batch)
        stored = Counter((item["product"], item["price"]) for item in items)
        runs = runs_of(store, SITE)
        checks = {
            "items lost": ((wanted - stored).total(), 0),
            "items doubled or wrong": ((stored - wanted).total(), 0),
            "changes recorded": (sum(map(len, store.scan_changes(SITE))), 0),
            "verdicts": ([run.outcome for run in runs], [Outcome.DEGRADED]),
            "exit codes": ([each.returncode for each in self._workers], [EXIT_CODES[Outcome.DEGRADED]] * WORKERS),
            "alerts": (len(shop.alerts), 1),
        }
        if wrong := [f"{name}: {found}, not {right}" for name, (found, right) in checks.items() if found != right]:
            raise SoakError("; ".join(wrong))
        return (
            f"{len(self._faults)} faults; {stored.total():,} items ({runs[0].items:,} by the run's own count), none "
            f"lost or doubled; one verdict, one alert; {shop.served.total() - shop.products:,} of {shop.products:,} "
            f"product requests repeated; {time.monotonic() - self._began:.0f} s"
        )

    def _replace_a_worker(self) -> None:
        index = self._random.randrange(WORKERS)
        self._wait("a worker to join", lambda: self._workers[index].pid in self._joined())
        self._wait("another to join", lambda: len(self._joined()) > 1)  # a run that has lost all rightly has an alert
        time.sleep(self._random.uniform(0, 0.2))
        kill(self._workers[index])
        self._workers[index] = self._start_worker()

    def _restart_mongod(self) -> None:
        kill(self._mongod)
        self._mongod = self._start_mongod()

    def _joined(self) -> set[int]:
        """The process ids of live workers that the run knows of."""
        known = {int(name.partition("-")[0]) for run in runs_of(self._store, SITE) for name in run.coordination.workers}
        return known & {each.pid for each in self._workers}

    def _start_worker(self) -> subprocess.Popen[bytes]:
        return self._start("workers.log", sys.executable, "-m", "crawler", "crawl", f"{SITE}.yaml")

    def _start_mongod(self) -> subprocess.Popen[bytes]:
        def is_listening() -> bool:
            if mongod.poll() is not None:
                raise SoakError(f"mongod exited with {mongod.returncode}")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self._mongo_port)) == 0

        (self._folder / "mongod").mkdir(exist_ok=True)
        address = ("--bind_ip", "127.0.0.1", "--port", str(self._mongo_port), "--nounixsocket")
        mongod = self._start("mongod.log", "mongod", "--dbpath", "mongod", *address)
        self._wait("mongod to start", is_listening)
        return mongod

    def _start(self, log: str, *command: str) -> subprocess.Popen[bytes]:
        env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        env |= {"CRAWLER_STORE": self.url, "CRAWLER_NOTIFY": "", "TMPDIR": str(self._folder)}
        with open(self._folder / log, "ab") as output:
            process = subprocess.Popen(command, cwd=self._folder, env=env, stdout=output, stderr=output)
        self._closing.callback(kill, process)
        return process

    def _wait(self, what: str, condition: Callable[[], bool], may_exit: bool = False) -> None:
        while not condition():
            if time.monotonic() - self._began > MOST_SECONDS:
                raise SoakError(f"out of time, waiting for {what}")
            if not may_exit and any(each.poll() is not None for each in self._workers):
                raise SoakError(f"a worker exited by itself, while waiting for {what}")
            time.sleep(0.1)


def holds(kind: str, seed: int, kills: int) -> bool:
    folder = Path(tempfile.mkdtemp(prefix="sitewright-soak-"))
    try:
        with ExitStack() as closing:
            soak = Soak(kind, seed, kills, folder, closing)
            soak.crawl()
            print(f"{kind}, seed {seed}: {soak.check()}", flush=True)
            moments = Moments(soak.url, folder, seed, closing)
            batch = BatchSoak(soak.url, folder / "batch", seed, closing)
            for part in (batch.run, moments.verdict, moments.undo, moments.migration):
                print(f"{kind}, seed {seed}: {part()}", flush=True)
    except SoakError as error:
        print(f"{kind}, seed {seed}: FAILED: {error}. The logs and the store are in {folder}", flush=True)
        return False
    shutil.rmtree(folder)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stores", default="sqlite,mongo", type=lambda text: text.split(","))
    parser.add_argument("--seeds", default="1", type=lambda text: [int(seed) for seed in text.split(",")])
    parser.add_argument("--kills", default=20, type=int, choices=range(101), metavar="0..100")
    options = parser.parse_args()
    if set(options.stores) - {"sqlite", "mongo"}:
        parser.error("the stores are sqlite and mongo")
    if "mongo" in options.stores and not shutil.which("mongod"):
        parser.error("mongod is not on PATH; install MongoDB, or give --stores sqlite")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that what it started is ended too
    verdicts = [holds(kind, seed, options.kills) for kind in options.stores for seed in options.seeds]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
