import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError

if TYPE_CHECKING:
    from crawler.config.load import LoadedSite
    from crawler.runs.queue.starts import Start


class Command(commands.Command):
    """Read one page, live or saved, and show each field stage by stage

    Nothing is stored. Without a URL or file it reads the site's first start URL.
    """

    usage = "SITE [URL or FILE] [--page PAGE] [--json] [-a KEY=VALUE]"
    arguments = (1, 2)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--page", help="the page type to read it as (default: that of its start entry, or the first)"
        )
        parser.add_argument("--json", action="store_true", help="print {items, links} as JSON")
        parser.add_argument(
            "-a", dest="overrides", action="append", metavar="KEY=VALUE", help="override a key of the site file"
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.authoring.display import Display, counted
        from crawler.authoring.sources import read_saved, source_of
        from crawler.authoring.trial import try_page
        from crawler.loaders.reader import compile_site
        from crawler.secrets import SECRETS

        source = source_of(args[1]) if args[1:] else None
        loaded = self.load_site(args[0], opts.overrides, complete=False)
        if not isinstance(source, Path):  # a live page needs the environment's secrets too
            start = [f"start={json.dumps(source)}"] if source and not loaded.site.start else []
            loaded = self.load_site(args[0], [*(opts.overrides or ()), *start])
        site, start_entry = loaded.site, _start(loaded, source, opts.page)
        link = start_entry.link
        if isinstance(source, Path):
            page = read_saved(source, site.http.max_size, link.url, site.http.encoding)
        else:
            from crawler.spiders.probe import run_probe

            page = run_probe(self.settings, loaded, lambda fetch: fetch(link))
        trial = try_page(site, compile_site(loaded), link.page, page, start_entry.data)
        if opts.json:
            links = [{"url": found.url, "page": found.page} for found in trial.links]
            print(json.dumps(SECRETS.hide_in({"items": trial.items, "links": links}), indent=2))
            Display(sys.stderr).notes(trial.notes)
            return
        display = Display(sys.stdout)
        found = f"{counted(len(trial.items), 'item')}, {counted(len(trial.links), 'link')}"
        display.say(f"{source if isinstance(source, Path) else page.url} as {link.page}: {found}", "bold")
        display.trial(trial)


def _start(loaded: "LoadedSite", source: Path | str | None, page: str | None) -> "Start":
    """The request to make: a start entry's own where one fits, with its form and data."""
    from itertools import islice

    from crawler.config.types import suggestion
    from crawler.runs.queue.starts import Start, start_links
    from crawler.tasks import Kind, Link

    site = loaded.site
    if page is not None and page not in site.pages:
        raise InputError(f"--page {page}: {site.name} has no such page type; {suggestion(page, site.pages)}")
    starts = [start for start in islice(start_links(loaded), 1000) if start.link.kind == Kind.START]
    if source is None:
        if own := [start for start in starts if page in (None, start.link.page)]:
            return own[0]
        raise InputError(f"no start URL is a page of type {page or site.first_page}; give a URL or a saved file")
    start = next((start for start in starts if start.link.url == source), None)
    if start is None:
        url = source if isinstance(source, str) else starts[0].link.url if starts else ""
        start = Start(Link(url, site.first_page, Kind.START), starts[0].data if starts else {})
    return replace(start, link=replace(start.link, page=page or start.link.page))
