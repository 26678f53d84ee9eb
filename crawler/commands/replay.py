"""`scrapy replay`"""

import argparse

from crawler import commands
from crawler.command import site_arguments


class Command(commands.Command):
    """Read a site's kept pages with today's site file, and show what would change

    It sends no request, so it is also the test of an edit. With --write the changes are stored, for gone items too,
    and so are rows that were missed. No stored item is marked gone or live, nothing is announced, and `scrapy undo`
    takes it back.
    """

    usage = "SITE [--write] [-a key.path=value]"
    arguments = (1, 1)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--write", action="store_true", help="store the changes")
        parser.add_argument("-a", dest="overrides", action="append", metavar="KEY=VALUE", help="override a site key")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.logs import printable
        from crawler.program import as_typed
        from crawler.report.housekeeping import describe_replay

        found = self.project.replay(args[0], site_arguments(opts.overrides), write=opts.write)
        for line in describe_replay(found):
            print(printable(line))
        if found.changed or found.new:
            again = " ".join([args[0], *(f"-a {override}" for override in opts.overrides or ())])
            hint = (
                f"scrapy undo {found.site}` takes it back"
                if opts.write
                else f"scrapy replay {again} --write` stores it"
            )
            print(as_typed(f"`{hint}"))
