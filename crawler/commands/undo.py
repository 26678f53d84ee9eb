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
        from crawler.runs.housekeeping.undo import last_action, undo

        with self.open_store() as store:
            site = self.stored_name(args[0], store)
            undone = undo(store, site)
            following = last_action(store, site)
        counts = {
            "new items removed": undone.removed,
            "items restored": undone.restored,
            "no longer gone": undone.live_again,
            "gone again": undone.gone_again,
            "items' held changes taken back": undone.held_changes,
            "given their earlier keys": undone.rekeyed,
        }
        what = ", ".join(f"{len(keys):,} {text}" for text, keys in counts.items() if keys) or "it had changed no item"
        print(f"{site}: undid the {undone.action.kind} of {_moment(undone.action.time)}: {what}")
        if following:
            print(f"Once more would undo the {following.kind} of {_moment(following.time)}")


def _moment(time: int) -> str:
    from crawler.items import to_datetime

    return f"{to_datetime(time).astimezone():%Y-%m-%d %H:%M:%S %Z}"
