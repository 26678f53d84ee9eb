import argparse
import sys
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError
from crawler.program import as_typed

if TYPE_CHECKING:
    from crawler.config.catalog import SiteFile


class Command(commands.Command):
    """After a redesign, find a site's stored values on its new pages and propose selectors

    Shows a diff, and writes it only with --write. Exits with 0 where it has a proposal that it verified, else with 1.
    """

    usage = "SITE [--write] [-a KEY=VALUE]"
    arguments = (1, 1)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--write", action="store_true", help="change the site file")
        parser.add_argument(
            "-a",
            dest="overrides",
            action="append",
            metavar="KEY=VALUE",
            help="override a key while fetching; not written",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.authoring.display import Display
        from crawler.authoring.repair.findings import State
        from crawler.authoring.repair.history import StoreHistory
        from crawler.authoring.repair.site import repair
        from crawler.authoring.repair.working_copy import WorkingCopy
        from crawler.spiders.probe import run_probe

        loaded = self.load_site(args[0], opts.overrides)
        with self.open_store() as store:
            history = StoreHistory(store, loaded.site.name)
            if not history.items:
                raise InputError(
                    f"{store.address} has no items of {loaded.site.name} to go by; draft it afresh with scrapy learn"
                )
            copy = WorkingCopy(loaded, lambda file: self.load_site(file, opts.overrides))
            result = run_probe(self.settings, loaded, lambda fetch: repair(copy, history, fetch))

        display = Display(sys.stdout)
        display.findings(result.findings)
        states = {finding.state for finding in result.findings}
        if State.MENDED not in states:
            is_whole = states == {State.WORKS}
            display.say("\nNothing to repair." if is_whole else "\nNo proposal could be verified; see scrapy try.")
            return 1
        display.diff(result.diff)
        display.say(f"\nWrote {self._write(copy.loaded.file)}." if opts.write else "\nAdd --write to apply this.")
        if opts.write:
            display.say(as_typed(f"To read the kept pages again with it: scrapy replay {loaded.site.name} --write"))
        if State.BROKEN in states:
            display.say("What is marked broken is left as it was.", "yellow")
        return 0

    def _write(self, file: "SiteFile") -> str:
        from crawler.authoring.saving import save_site_file

        with self.open_store(create=True) as store:
            return save_site_file(file, store, self.settings["CRAWLER_SITES"])
