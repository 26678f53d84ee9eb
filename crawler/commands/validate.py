import argparse
import json
import sys
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError
from crawler.logs import printable
from crawler.words import counted

if TYPE_CHECKING:
    from crawler.config.load import LoadedSite


class Command(commands.Command):
    """Check site files without sending a request

    With no SITE, checks all of yours. --schema prints the JSON Schema that gives editors completion.
    """

    usage = "[SITE...] [-a key.path=value] [--schema]"
    arguments = (0, None)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("-a", dest="overrides", action="append", metavar="KEY=VALUE", help="override a key")
        parser.add_argument("--schema", action="store_true", help="print the JSON Schema of site files")

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.config.schema import json_schema
        from crawler.spiders.wiring import user_checks

        if opts.schema:
            print(json.dumps(json_schema(), indent=1))
            return 0
        user_checks(self.settings)
        catalog = self.catalog()
        names = args or [name for name in catalog.names() if not catalog.is_bundled(name)]
        if not names:
            print(f"There is no site file in {catalog.folder} or the store.")
        verdicts = [self._check(name, opts.overrides) for name in names]
        return 0 if all(verdicts) else 2

    def _check_destinations(self, loaded: "LoadedSite") -> None:
        from crawler.delivery.routes import routes_of

        for route in routes_of(loaded.site.name, loaded.site.deliver, self.settings):
            try:
                route.open(self.settings, self.project.folder).close()
            except InputError as error:
                raise InputError(printable(f"{loaded.file.label}: deliver: {route.label}: {error}")) from None

    def _check(self, name: str, overrides: list[str] | None) -> bool:
        from crawler.loaders.reader import compile_site
        from crawler.queue.starts import start_links

        try:
            # A base, or a site that takes its start from -a, is sound without one.
            loaded = self.load_site(name, overrides, complete=False)
            if not (loaded.file.name.startswith("_") or (not loaded.site.start and self.catalog().is_bundled(name))):
                loaded = self.load_site(name, overrides)
                self._check_destinations(loaded)
            compile_site(loaded)
            starts = sum(1 for _ in start_links(loaded, lambda message: print(message, file=sys.stderr)))
        except InputError as error:
            print(error, file=sys.stderr)
            return False
        print(f"{name}: ok ({counted(starts, 'start URL')}; page types: {', '.join(loaded.site.pages)})")
        return True
