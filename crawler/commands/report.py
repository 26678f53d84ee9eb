"""`scrapy report`"""

import argparse
import sys

from crawler import commands


class Report(commands.Command):
    """Write one self-contained HTML page on the health of all sites"""

    usage = "[-O FILE]"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-O", "--output", default="report.html", metavar="FILE", help="default: report.html; - is standard output"
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.export.whole_files import WholeFiles
        from crawler.report.page import render_report

        catalog = self.catalog()
        with self.open_store() as store:
            page = render_report(store, catalog, self.project.spiders()).encode()
        if opts.output == "-":
            sys.stdout.buffer.write(page)
            return
        with WholeFiles() as files, files.open(opts.output) as file:
            file.write(page)
        print(f"Wrote {opts.output}; open it in a browser", file=sys.stderr)
