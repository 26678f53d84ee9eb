import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError
from crawler.words import counted

if TYPE_CHECKING:
    from crawler.config.load import LoadedSite
    from crawler.documents.page import Page
    from crawler.items import Values


class Command(commands.Command):
    """Read one page, live, saved or kept, and show each field stage by stage

    Nothing is stored. Without a URL or file it reads the site's first start URL.
    """

    usage = "SITE [URL or FILE] [--page PAGE] [--kept [N]] [--json] [-a KEY=VALUE]"
    arguments = (1, 2)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--page", help="the page type to read it as (default: that of its start entry, or the first)"
        )
        parser.add_argument(
            "--kept",
            nargs="?",
            const=1,
            type=int,
            metavar="N",
            help="read the page from the store and send no request; 2 is the version before the latest",
        )
        parser.add_argument("--json", action="store_true", help="print {items, links} as JSON")
        parser.add_argument(
            "-a", dest="overrides", action="append", metavar="KEY=VALUE", help="override a key of the site file"
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.authoring.display import Display
        from crawler.authoring.preview.page import check_page_type, try_page
        from crawler.authoring.sources import read_saved, source_of, start_for
        from crawler.secrets import SECRETS

        source = source_of(args[1]) if args[1:] else None
        loaded = self.load_site(args[0], opts.overrides, complete=False)
        check_page_type(loaded.site, opts.page)
        if opts.kept is not None:
            page, name, data = self._kept(loaded, source, opts)
        elif isinstance(source, Path):
            start = start_for(loaded, source, opts.page)
            http = loaded.site.http
            page = read_saved(source, http.max_size, start.link.url, http.encoding)
            name = start.link.page
            data = start.data
        else:
            from crawler.spiders.probe import run_probe

            # A live page needs the environment's secrets too.
            own = [f"start={json.dumps(source)}"] if source and not loaded.site.start else []
            loaded = self.load_site(args[0], [*(opts.overrides or ()), *own])
            start = start_for(loaded, source, opts.page)
            page = run_probe(self.settings, loaded, lambda fetch: fetch(start.link))
            name = start.link.page
            data = start.data
        preview = try_page(loaded, name, page, data)
        if opts.json:
            links = [{"url": found.url, "page": found.page} for found in preview.links]
            print(json.dumps(SECRETS.hide_in({"items": preview.items, "links": links}), indent=2))
            Display(sys.stderr).notes(preview.notes)
            return
        display = Display(sys.stdout)
        found = f"{counted(len(preview.items), 'item')}, {counted(len(preview.links), 'link')}"
        display.say(f"{source if isinstance(source, Path) else page.url} as {name}: {found}", "bold")
        display.preview(preview)

    def _kept(
        self, loaded: "LoadedSite", source: Path | str | None, opts: argparse.Namespace
    ) -> "tuple[Page, str, Values]":
        """The page, its page type, and the row or start data that came with it."""
        from crawler.authoring.preview.page import check_page_type
        from crawler.authoring.sources import find_kept
        from crawler.snapshots.reading import open_page

        if isinstance(source, Path):
            raise InputError(f"--kept takes the URL of a page that was crawled, and {source} is a file")
        with self.open_store() as store:
            kept = find_kept(store, loaded.site, source, opts.page, opts.kept)
            page = open_page(store, loaded.site.name, kept)
            task = kept.task
        check_page_type(loaded.site, opts.page or task.page)
        return (
            page,
            opts.page or task.page,
            {**(task.data or {}), **(task.helpers or {}), **(task.row.values if task.row else {})},
        )
