"""`scrapy sites`"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError

if TYPE_CHECKING:
    from crawler.store import Store

_NAMES = {"push": None, "remove": None, "pull": 1, "pause": None, "resume": None, "forget": 1, "rename": 2}
"""How many each action takes."""


class Command(commands.Command):
    """Pause, rename or forget a site, or keep site files in the store for every machine

    pause keeps the timetable and --all from running it, until resume or for a period such as 3d.
    rename moves the file and all that is stored. forget deletes what is stored, or one field of it, and asks first.
    push checks every file before it stores any. pull prints one as it was pushed. remove leaves its items alone.
    """

    usage = (
        "pause SITE... [--for PERIOD] | resume SITE... | rename OLD NEW | forget SITE [--field NAME] [--yes] | "
        "push FILE... | pull NAME | remove NAME"
    )
    arguments = (2, None)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--for", dest="period", metavar="PERIOD", help="pause only for so long, such as 3d")
        parser.add_argument("--field", metavar="NAME", help="forget only this field")
        parser.add_argument("--yes", action="store_true", help="forget without asking")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.runs import site_files

        action, *names = args
        is_misused = (action != "forget" and opts.field is not None) or (action != "pause" and opts.period is not None)
        if action not in _NAMES or _NAMES[action] not in (None, len(names)) or is_misused:
            raise InputError(f"usage: scrapy sites {self.usage}")
        with self.open_store(create=action == "push") as store:
            if action == "push":
                for name in site_files.push(store, [Path(name) for name in names], self.settings["CRAWLER_SITES"]):
                    print(f"{name}: pushed to {store.address}")
            elif action == "pull":
                sys.stdout.buffer.write(site_files.pull(store, names[0]).encode())
            elif action == "remove":
                for name in names:
                    site_files.remove(store, name)
                    print(f"{name}: removed; its items stay")
            elif action == "pause":
                for name in names:
                    self.project.pause(name, opts.period)
                    print(f"{name}: paused" + (f" for {opts.period}" if opts.period else ""))
            elif action == "resume":
                for name in names:
                    print(f"{name}: resumed" if self.project.resume(name) else f"{name}: it was not paused")
            elif action == "rename":
                self._rename(*names)
            else:
                self._forget(store, names[0], opts.field, opts.yes)

    def _rename(self, old: str, new: str) -> None:
        renamed = self.project.rename(old, new)
        print(
            f"{old} is now {new}, with {renamed.items:,} items" + (f"; its file is {renamed.file}" * bool(renamed.file))
        )
        if old in self.project.spiders():
            print(f"Now set name = {new!r} in its spider")

    def _forget(self, store: "Store", reference: str, field: str | None, is_sure: bool) -> None:
        from crawler.housekeeping.forget import check_field

        site = reference if reference in store.sites() else self.project.stored_name(reference, store)
        items = f"{store.count_items(site):,} items"
        if field is None:
            _confirm(f"Delete all that is stored of {site}: {items}, their history, its runs and kept pages", is_sure)
            self.project.forget(site)
            print(f"{site}: forgotten, with {items}")
            if (files := Path(self.settings["CRAWLER_FILES"]).expanduser() / site).is_dir():
                print(f"Its downloads are still in {files}")
        else:
            check_field(store, site, field)
            _confirm(f"Delete '{field}' from the {items} of {site} and their history, and all undo steps", is_sure)
            self.project.forget(site, field=field)
            print(f"{site}: '{field}' is forgotten; a crawl stores it again if the site file still has it")


def _confirm(deed: str, is_sure: bool) -> None:
    if is_sure:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError(f"{deed}? With no terminal to ask on, say so with --yes")
    print(f"{deed}? It cannot be undone. [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("nothing was deleted")
