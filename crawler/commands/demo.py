"""`scrapy demo`"""

import argparse
import time
from contextlib import suppress
from itertools import chain, islice

from crawler import commands
from crawler.program import as_typed

SITE = "demo"
_MOST_ITEMS_SHOWN = 50


class Demo(commands.Command):
    """Serve a practice shop on this machine and crawl it into the store"""

    usage = "[--serve] [--port N]"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--serve", action="store_true", help="only serve the shop, until Ctrl-C")
        parser.add_argument("--port", type=int, metavar="N", help="default: 8765, or a free one if that is taken")

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.config.catalog import SiteFile
        from crawler.demo.server import HOST, serving
        from crawler.demo.shop import SITE_FILE, site_file_text
        from crawler.supervisor.one_site import crawl

        with serving(opts.port) as port:
            address = f"http://{HOST}:{port}/"
            if opts.serve:
                _serve_until_stopped(address, SITE_FILE)
                return 0
            print(f"Crawling the practice shop at {address}", flush=True)
            code = crawl(self.settings, SiteFile(SITE, SITE_FILE, site_file_text(port)), {"fresh": "true"})
        if code == 0:
            self._show_items()
            _suggest()
        return code

    def _show_items(self) -> None:
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        from crawler.export.preview import brief, by_page, field_names

        with self.open_store() as store:
            items = list(islice(chain.from_iterable(store.scan_items(SITE)), _MOST_ITEMS_SHOWN))
        console = Console()
        for page, some in by_page(items).items():
            names = field_names(some)
            table = Table(*names, title=f"{len(some)} {page} items", title_justify="left", box=box.SIMPLE_HEAD)
            for item in sorted(some, key=lambda item: brief(item.values.get(names[0]))):
                cells = (brief(item.values.get(name)).encode(console.encoding, "replace") for name in names)
                table.add_row(*(Text(cell.decode(console.encoding)) for cell in cells))
            console.print("", table)


def _serve_until_stopped(address: str, site_file: str) -> None:
    with suppress(KeyboardInterrupt):
        print(f"The practice shop is at {address}")
        print(f"A site file that reads it is at {address}{site_file}")
        print(f"A POST to {address}sale starts or ends a sale, and one to {address}redesign switches its design.")
        print(f"Messages that are sent to {address}inbox appear here.")
        print("Ctrl-C stops it.", flush=True)
        while True:
            time.sleep(3600)


def _suggest() -> None:
    print("Try next:")
    for command, purpose in (
        ("serve", "the console: see, mend and add sites in a browser"),
        (f"export {SITE} -O {SITE}.csv", "these items as a spreadsheet"),
        (f"status {SITE}", "how the run went"),
        ("report", "every site on one page, in report.html"),
        ("demo --serve", "keep the shop open, to write a site file of your own"),
    ):
        print(as_typed(f"  scrapy {command:<26}{purpose}"))
