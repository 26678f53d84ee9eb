import argparse
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from crawler import commands
from crawler.program import as_typed

if TYPE_CHECKING:
    from crawler.config.load import LoadedSite


class Command(commands.Command):
    """After a redesign, find a site's stored values on its new pages and propose selectors

    Shows a diff, with the mend that the site has made itself, and writes it only with --write. Exits with 1 where
    there is no mend, and after --write with 3 where some part is still broken.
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
        from crawler.authoring.repair.result import State
        from crawler.authoring.repair.site import repair
        from crawler.spiders.probe import run_probe

        loaded = self.load_site(args[0], opts.overrides)
        with self.open_store() as store:
            result = run_probe(self.settings, loaded, lambda fetch: repair(loaded, store, fetch))

        display = Display(sys.stdout)
        display.checks(result.checks)
        if not (result.edits or result.has(State.MENDED)):
            is_whole = not (result.has(State.BROKEN) or result.has(State.UNCHECKED))
            display.say("\nNothing to repair." if is_whole else "\nNo mend was found; see sitewright try.")
            return 1
        display.diff(result.diff())
        if result.objections:
            display.notes(["This mend is not proven, so look at it:", *(f"- {one}" for one in result.objections)])
        if not opts.write:
            display.say("\nAdd --write to put this into the site file.")
            return 0
        display.say(f"\nWrote {self._write(loaded, result.text, opts.overrides)}.")
        display.say(as_typed(f"To read the kept pages again with it: scrapy replay {loaded.site.name} --write"))
        if result.has(State.BROKEN):
            display.say("What is marked broken is left as it was.", "yellow")
            return 3
        return 0

    def _write(self, loaded: "LoadedSite", text: str, overrides: list[str] | None) -> str:
        from crawler.authoring.saving import save_site_file
        from crawler.runs.mends import delete_mend, mends_of

        file = replace(loaded.file, text=text)
        self.load_site(file, overrides)  # a file that would not load is not written
        with self.open_store(create=True) as store:
            place = save_site_file(file, store, self.settings["CRAWLER_SITES"])
            for mend in mends_of(store, loaded.site.name):
                delete_mend(store, mend)
        return place
