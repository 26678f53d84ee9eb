"""`scrapy undo`"""

import argparse

from crawler import commands


class Command(commands.Command):
    """Take back what the last run, replay or accept did to a site's items

    Run it again to go further back. An incremental site then reads those pages again.
    """

    usage = "SITE"
    arguments = (1, 1)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.housekeeping.undo import last_action, undo
        from crawler.report.housekeeping import describe_action, describe_undone

        with self.open_store() as store:
            site = self.stored_name(args[0], store)
            undone = undo(store, site)
            following = last_action(store, site)
        print(f"{site}: {describe_undone(undone)}")
        if following:
            print(f"Once more would undo {describe_action(following)}")
