"""`scrapy store`"""

import argparse

from crawler import commands
from crawler.errors import InputError


class Command(commands.Command):
    """Copy the whole store into an empty one: a backup, or the move between SQLite and MongoDB

    URL is sqlite:///PATH or mongodb://HOST/DATABASE. Crawls may go on meanwhile. Downloaded files are not copied.
    """

    usage = "copy URL"
    arguments = (2, 2)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.housekeeping.copy import copy_store
        from crawler.store import connect, open_store

        if args[0] != "copy":
            raise InputError(f"usage: scrapy store {self.usage}")
        with (
            open_store(self.settings["CRAWLER_STORE"], create=False) as source,
            connect(args[1], setting="URL") as target,
        ):
            for copied in copy_store(source, target):
                note = "" if copied.has_tasks else "; it was crawled meanwhile, so its next run there reads every page"
                print(f"{copied.site}: {copied.items:,} items{note}", flush=True)
            print(f"Copied to {target.address}; set CRAWLER_STORE to use it")
