import argparse
import sys
from pathlib import Path

from crawler import commands
from crawler.errors import InputError


class Command(commands.Command):
    """Keep site files in the store, where every machine finds them without a deploy

    push checks every file before it stores any. pull prints one as it was pushed. remove leaves its items alone.
    """

    usage = "push FILE... | pull NAME | remove NAME"
    arguments = (2, None)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.runs import site_files

        action, *names = args
        if action not in ("push", "pull", "remove") or (action == "pull" and len(names) > 1):
            raise InputError(f"usage: scrapy sites {self.usage}")
        with self.open_store(create=action == "push") as store:
            if action == "push":
                for name in site_files.push(store, [Path(name) for name in names], self.settings["CRAWLER_SITES"]):
                    print(f"{name}: pushed to {store.address}")
            elif action == "pull":
                sys.stdout.buffer.write(site_files.pull(store, names[0]).encode())
            else:
                for name in names:
                    site_files.remove(store, name)
                    print(f"{name}: removed; its items stay")
