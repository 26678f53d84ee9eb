"""Replays the histories of real sites, a version a day, through the real queue, loaders, health checks and store.

    python -m benchmarks.histories FOLDER...

Each folder is one site:

    versions.tar.xz   DAY/PATH for each file of each version
    site.yaml         its site file, with WEB for the server's address
    truth.py          KEY, the fields that name an item, and rows(files), the items that a version really shows
    bad_days.txt      a line of `DAY reason` for each version that should not be believed

Nobody accepts or mends anything meanwhile. A spell is an unbroken series of good runs that were not ok.
"""

import argparse
import mimetypes
import re
import runpy
import tarfile
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import benchmarks.year  # noqa: F401  (puts the tests' simulation on the path)
from crawler.items import StoredItem, Values
from crawler.runs.records import Outcome
from crawler.store import open_store

from support.simulation import HOUR, ORIGIN, Served, Simulation  # isort: skip

_TOTALS = ("good runs", "false alarms", "spells", "bad days", "caught", "wrong values", "values held", "falsely gone")
_MAXIMA = ("longest spell", "longest hold")
_Key = tuple[Any, ...]
_WHOLE_ITEM = ""


class History:
    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.site = (folder / "site.yaml").read_text("utf-8").replace("WEB", "URL")
        self._truth = runpy.run_path(str(folder / "truth.py"))
        self.bad_days = {line.split()[0] for line in (folder / "bad_days.txt").read_text("utf-8").splitlines() if line}
        versions: dict[str, dict[str, bytes]] = defaultdict(dict)
        with tarfile.open(folder / "versions.tar.xz") as archive:
            for member in archive:
                if file := archive.extractfile(member):
                    day, _, path = member.name.partition("/")
                    versions[day][path] = file.read()
        self.versions = dict(sorted(versions.items()))

    def pages(self, day: str) -> dict[str, Served]:
        files = self.versions[day].items()
        return {f"/{quote(path)}": Served(body, mimetypes.guess_type(path)[0] or "text/html") for path, body in files}

    def truth(self, day: str) -> dict[_Key, list[Values]]:
        return self.by_key(self._truth["rows"](self.versions[day]))

    def next_good_day(self, day: str) -> str:
        good = [other for other in self.versions if other not in self.bad_days]
        return next((other for other in good if other > day), good[-1])

    def by_key(self, rows: Iterable[Values]) -> dict[_Key, list[Values]]:
        """A site may list one key twice. White space is not compared."""
        found = defaultdict(list)
        for row in rows:
            plain = {name: _plain(value) for name, value in row.items()}
            found[tuple(plain.get(name) for name in self._truth["KEY"])].append(plain)
        return found


def _plain(value: Any) -> Any:
    return re.sub(r"[\s\u200b\ufeff]+", "", value) or None if isinstance(value, str) else value


class Audit:
    """Compares the store with the truth after each run."""

    def __init__(self, history: History, is_verbose: bool) -> None:
        self._history = history
        self._is_verbose = is_verbose
        self.counts: Counter[str] = Counter()
        self._stored: dict[_Key, Values] = {}
        self._held: Counter[tuple[_Key, str]] = Counter()
        self._spell = 0

    def add(self, day: str, is_alarm: bool, problems: list[str], items: Iterable[Values]) -> None:
        history = self._history
        truth = history.truth(day)
        copies = history.by_key(items)
        stored = {key: max(rows, key=lambda row: (not row["_gone"], row["_seen"])) for key, rows in copies.items()}
        listed = set(truth)
        if day in history.bad_days:
            self.counts.update({"bad days": 1, "caught": is_alarm})
            listed |= history.truth(history.next_good_day(day)).keys()
        else:
            self._count_alarm(day, is_alarm, problems)
            self._count_holds(day, stored, truth, problems)
        for key, item in stored.items():
            before = self._stored.get(key, {})
            if item["_gone"] and not before.get("_gone", True) and key in listed:
                self._miss("falsely gone", day, key)
            for name, value in item.items():
                is_written = not name.startswith("_") and value != before.get(name)
                if is_written and all(value != row.get(name) for row in truth.get(key, ())):
                    self._miss("wrong values", day, key, name, value)
        self._stored = stored

    def _count_alarm(self, day: str, is_alarm: bool, problems: list[str]) -> None:
        self._spell = self._spell + 1 if is_alarm else 0
        self.counts.update({"good runs": 1, "false alarms": is_alarm})
        self.counts["longest spell"] = max(self.counts["longest spell"], self._spell)
        if self._spell == 1:
            self._miss("spells", day, problems[0])

    def _count_holds(
        self, day: str, stored: dict[_Key, Values], truth: dict[_Key, list[Values]], problems: list[str]
    ) -> None:
        behind = []
        for key, rows in truth.items():
            if key not in stored or stored[key]["_gone"]:
                behind.append((key, _WHOLE_ITEM))
            else:
                behind += [(key, name) for name in rows[0] if all(stored[key].get(name) != row[name] for row in rows)]
        if fresh := [place for place in behind if place not in self._held]:
            self._miss("values held", day, len(fresh), fresh[0][1], *problems, count=len(fresh))
        self._held = Counter({place: self._held[place] + 1 for place in behind})
        self.counts["longest hold"] = max([self.counts["longest hold"], *self._held.values()])

    def _miss(self, kind: str, day: str, *details: object, count: int = 1) -> None:
        self.counts[kind] += count
        if self._is_verbose:
            print(f"    {day} {kind}: {' '.join(map(str, details))}"[:300])


def _as_row(item: StoredItem) -> Values:
    url = item.url.removeprefix(ORIGIN)
    return {**item.values, "_url": url, "_gone": bool(item.gone_time), "_seen": item.update_time}


def replay(history: History, is_verbose: bool = False) -> Counter[str]:
    audit = Audit(history, is_verbose)
    with tempfile.TemporaryDirectory() as folder, open_store(f"sqlite:///{folder}/history.db") as store:
        simulation = Simulation(store)
        for day in history.versions:
            simulation.pages = history.pages(day)
            run = simulation.run(history.site)
            audit.add(day, run.outcome != Outcome.OK, run.problems, map(_as_row, simulation.items()))
            simulation.wait(24 * HOUR)
    return audit.counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each miss")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    print(f"{'':14}", *_TOTALS, *_MAXIMA, sep="  ")
    for folder in options.folders:
        counts = replay(History(folder), options.verbose)
        total.update({name: counts[name] for name in _TOTALS})
        total |= Counter({name: counts[name] for name in _MAXIMA})
        _print_row(folder.name, counts)
    _print_row("all", total)


def _print_row(name: str, counts: Counter[str]) -> None:
    print(f"{name:14}", *(f"{counts[column]:{len(column)}}" for column in (*_TOTALS, *_MAXIMA)), sep="  ", flush=True)


if __name__ == "__main__":
    main()
