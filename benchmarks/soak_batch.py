"""Kills the shared processes of a batch, its supervisor, and all of them at once, and checks that nothing is lost."""

import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benchmarks.soak_moments import SoakError
from benchmarks.soak_shop import MOST_SECONDS, SITE_FILE, Shop, prices_of
from crawler.queue.joining import is_live
from crawler.runs.records import EXIT_CODES, Outcome, runs_of
from crawler.store import open_store

SITES = 4
PRODUCTS_PER_FAULT = 12


class BatchSoak:
    def __init__(self, store_url: str, folder: Path, seed: int, closing: ExitStack) -> None:
        self._url = store_url
        self._folder = folder
        self._random = random.Random(seed)
        self._store = closing.enter_context(open_store(store_url))
        self._faults = [self._kill_a_process, self._kill_all, self._kill_the_supervisor, self._kill_all] * 2
        self._started: list[psutil.Process] = []
        """Every process of its batches that it has seen, since a killed supervisor's are no longer its descendants."""
        closing.callback(self._kill_started)
        self._shops: dict[str, Shop] = {}
        (folder / "sites").mkdir(parents=True)
        for number in range(SITES):
            shop = closing.enter_context(Shop((len(self._faults) + 1) * PRODUCTS_PER_FAULT))
            threading.Thread(target=shop.serve_forever, daemon=True).start()
            closing.callback(shop.shutdown)
            text = SITE_FILE.format(address=f"127.0.0.1:{shop.server_port}", timeout=MOST_SECONDS)
            (folder / f"sites/shop{number}.yaml").write_text(text)
            self._shops[f"shop{number}"] = shop

    def run(self) -> str:
        self._began = time.monotonic()
        self._start_batch()
        for number, fault in enumerate(self._faults):
            due = number * PRODUCTS_PER_FAULT + 1 + self._random.randrange(PRODUCTS_PER_FAULT // 2)
            self._allow((number + 1) * PRODUCTS_PER_FAULT)
            self._wait("the crawls to go on", lambda due=due: self._least_served() >= due and self._are_all_joined())
            fault()
        self._wait("every site to be resumed", self._are_all_joined)
        self._allow(sys.maxsize)
        self._wait("the batch to end", lambda: self._batch.poll() is not None)
        return self._check()

    def _check(self) -> str:
        wrong = []
        if self._batch.returncode != EXIT_CODES[Outcome.DEGRADED]:
            wrong.append(f"the last batch exited with {self._batch.returncode}")
        total = 0
        for site, shop in self._shops.items():
            wanted = Counter((number, price) for number in range(shop.products) for price in prices_of(number))
            items = (item.values for batch in self._store.scan_items(site) for item in batch)
            stored = Counter((item["product"], item["price"]) for item in items)
            total += stored.total()
            if stored != wanted:
                wrong.append(f"{site} lost {(wanted - stored).total()} items, and doubled {(stored - wanted).total()}")
            if (outcomes := [run.outcome for run in runs_of(self._store, site)]) != [Outcome.DEGRADED]:
                wrong.append(f"{site} has the verdicts {outcomes}")
            if not shop.alerts:
                wrong.append(f"{site} sent no alert")
        if wrong:
            raise SoakError("; ".join(wrong))
        seconds = time.monotonic() - self._began
        return (
            f"a batch of {SITES} sites, {len(self._faults)} kills of a shared process, the supervisor or both; "
            f"{total:,} items, none lost or doubled; one verdict each; {seconds:.0f} s"
        )

    def _kill_a_process(self) -> None:
        """The supervisor must resume its sites. They are then alone, so this follows only a new batch."""
        self._note_descendants()
        workers = self._worker_ids()
        victim = self._random.choice([each for each in self._started if each.pid in workers])
        victim.kill()
        self._wait("its sites to be resumed", lambda: victim.pid not in self._worker_ids())

    def _kill_the_supervisor(self) -> None:
        """The crawls go on, and the next batch joins them."""
        self._note_descendants()
        self._batch.kill()
        self._batch.wait()
        self._start_batch()

    def _kill_all(self) -> None:
        self._kill_started()
        self._start_batch()

    def _start_batch(self) -> None:
        env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        env |= {"CRAWLER_STORE": self._url, "CRAWLER_NOTIFY": "", "TMPDIR": str(self._folder.parent)}
        with open(self._folder / "batch.log", "ab") as log:
            command = [sys.executable, "-m", "crawler", "crawl", "--all"]
            self._batch = subprocess.Popen(command, cwd=self._folder, env=env, stdout=log, stderr=log)
        self._started.append(psutil.Process(self._batch.pid))

    def _note_descendants(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for process in list(self._started[-1:]):
                self._started[-1:] = [*process.children(recursive=True), process]

    def _kill_started(self) -> None:
        self._note_descendants()
        while self._started:
            with suppress(psutil.NoSuchProcess):
                self._started.pop().kill()

    def _worker_ids(self, *sites: str) -> set[int]:
        """The process ids of the workers that the runs know of."""
        runs = (run for site in sites or self._shops for run in runs_of(self._store, site))
        live = (run for run in runs if is_live(run, self._store.now()))
        return {int(name.partition("-")[0]) for run in live for name in run.coordination.workers}

    def _are_all_joined(self) -> bool:
        if self._batch.poll() is not None:
            raise SoakError(f"the batch exited by itself, with {self._batch.returncode}")
        children = {child.pid for child in self._started[-1].children()}
        return all(self._worker_ids(site) & children for site in self._shops)

    def _least_served(self) -> int:
        return min(len(shop.served) for shop in self._shops.values())

    def _allow(self, products: int) -> None:
        for shop in self._shops.values():
            shop.allow(products)

    def _wait(self, what: str, condition: Callable[[], bool]) -> None:
        while not condition():
            if time.monotonic() - self._began > MOST_SECONDS:
                raise SoakError(f"out of time, waiting for {what}")
            time.sleep(0.1)
