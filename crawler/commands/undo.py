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
        from crawler.report.housekeeping import describe_action, describe_undone

        undone = self.project.undo(args[0])
        print(f"{self.project.stored_name(args[0])}: {describe_undone(undone)}")
        if following := self.project.next_undo(args[0]):
            print(f"Once more would undo {describe_action(following)}")
