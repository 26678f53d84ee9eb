"""`scrapy status`"""

import argparse
import json
import sys

from crawler import commands
from crawler.errors import InputError


class Command(commands.Command):
    """Show how a site stands, or every site

    Exits with 1 if a run failed or a site file does not load, and with 3 if a site needs attention otherwise.
    """

    usage = "[SITE] [--json] [--accept [--field NAME]] [--accept-earlier FIELD]"
    arguments = (0, 1)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.add_argument(
            "--accept", action="store_true", help="apply the held changes, and take the last run as the new normal"
        )
        parser.add_argument("--field", metavar="NAME", help="with --accept: only that field")
        parser.add_argument(
            "--accept-earlier", metavar="FIELD", help="apply a field's held changes in items that are no longer read"
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.report.summary import describe_site, status_table
        from crawler.runs.status import exit_code

        if args:
            self._accept(args[0], opts)
            status = self.project.status(args[0])
            print(json.dumps(status.as_json(), indent=1) if opts.json else describe_site(status))
            return status.exit_code
        if opts.field and not opts.accept:
            raise InputError("--field goes with --accept")
        if opts.accept or opts.accept_earlier:
            raise InputError("say which site: scrapy status SITE --accept")
        statuses = self.project.statuses(brief=not opts.json)
        print(json.dumps([status.as_json() for status in statuses], indent=1) if opts.json else status_table(statuses))
        return exit_code(statuses)

    def _accept(self, site: str, opts: argparse.Namespace) -> None:
        from crawler.report.summary import describe_accepted, describe_applied

        project = self.project
        if opts.accept_earlier:
            applied = project.accept_earlier(site, opts.accept_earlier)
            print(describe_applied(project.stored_name(site), applied), file=sys.stderr)
        if opts.accept:
            print(describe_accepted(project.stored_name(site), project.accept(site, opts.field)), file=sys.stderr)
