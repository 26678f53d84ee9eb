"""`scrapy status`"""

import argparse
import json
import sys
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError

if TYPE_CHECKING:
    from crawler.runs.status import SiteStatus
    from crawler.store import Store


class Command(commands.Command):
    """Show how a site stands, or every site

    Exits with 1 if a run failed or a site file does not load, and with 3 if a site needs attention otherwise.
    """

    usage = "[SITE] [--json] [--accept] [--accept-earlier FIELD]"
    arguments = (0, 1)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.add_argument(
            "--accept", action="store_true", help="apply the held changes, and take the last run as the new normal"
        )
        parser.add_argument(
            "--accept-earlier", metavar="FIELD", help="apply a field's held changes in items that are no longer read"
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.report.summary import describe_site, status_table
        from crawler.runs.known_sites import known_sites
        from crawler.runs.status import add_failures, add_held_earlier, all_statuses, exit_code

        if (opts.accept or opts.accept_earlier) and not args:
            raise InputError("say which site: scrapy status SITE --accept")
        with self.open_store() as store:
            if args:
                status = self._one_site(store, args[0], opts)
                print(json.dumps(status.as_json(), indent=1) if opts.json else describe_site(status))
                return status.exit_code
            statuses = all_statuses(store, known_sites(store, self.catalog(), self.own_spiders()))
            for status in statuses if opts.json else ():
                add_failures(store, status)
            statuses = [add_held_earlier(store, status) for status in statuses] if opts.json else statuses
        print(json.dumps([status.as_json() for status in statuses], indent=1) if opts.json else status_table(statuses))
        return exit_code(statuses)

    def _one_site(self, store: "Store", reference: str, opts: argparse.Namespace) -> "SiteStatus":
        from crawler.report.summary import describe_accepted, describe_applied
        from crawler.runs.known_sites import known_site
        from crawler.runs.status import site_status

        known = known_site(store, self.catalog(), reference, self.own_spiders())
        name = known.name if known else self.stored_name(reference, store)
        if opts.accept_earlier:
            from crawler.health.accept import accept_earlier

            print(describe_applied(name, accept_earlier(store, name, opts.accept_earlier)), file=sys.stderr)
        if opts.accept:
            from crawler.health.accept import accept

            print(describe_accepted(name, accept(store, name)), file=sys.stderr)
        return site_status(store, known or name, is_retired=known is None)
