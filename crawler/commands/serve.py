"""`scrapy serve`"""

import argparse

from crawler import commands
from crawler.errors import InputError


class Command(commands.Command):
    """Serve the console and its API, and run each site on its schedule

    It prints the address to open, with the token: CRAWLER_TOKEN, or else one that is made once and kept. Runs are
    processes of their own, and go on when the console stops.
    """

    usage = "[--port N] [--host ADDRESS] [--allow-host NAME] [--jobs N] [--scrapyd]"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--port", type=int, default=8700, metavar="N", help="default: 8700; 0 takes a free one")
        parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")
        parser.add_argument(
            "--allow-host", action="append", default=[], metavar="NAME", help="a further name by which it is reached"
        )
        parser.add_argument("--jobs", type=int, metavar="N", help="the most scheduled sites at once")
        parser.add_argument("--scrapyd", action="store_true", help="hand runs to the targets in scrapy.cfg")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.console.server import Options, serve

        if opts.jobs is not None and opts.jobs < 1:
            raise InputError(f"--jobs: {opts.jobs} is not 1 or more")
        serve(self.settings, Options(opts.host, opts.port, opts.allow_host, opts.jobs, opts.scrapyd))
