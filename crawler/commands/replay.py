"""`scrapy replay`"""

import argparse
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from crawler import commands

if TYPE_CHECKING:
    from crawler.runs.pages.replay import Replay

_SHOWN_CHARACTERS = 60
_SHOWN_ERRORS = 5


class Command(commands.Command):
    """Read a site's kept pages with today's site file, and show what would change

    It sends no request, so it is also the test of an edit. With --write the changes are stored, for gone items too.
    Nothing is marked gone or live, nothing is announced, and `scrapy undo` takes it back.
    """

    usage = "SITE [--write] [-a key.path=value]"
    arguments = (1, 1)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--write", action="store_true", help="store the changes")
        parser.add_argument("-a", dest="overrides", action="append", metavar="KEY=VALUE", help="override a site key")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.logs import printable
        from crawler.program import as_typed
        from crawler.runs.pages.replay import replay

        loaded = self.load_site(args[0], opts.overrides, complete=False)
        pipelines = self.settings.getdict("ITEM_PIPELINES").items()
        has_pipelines = any(order is not None and "StorePipeline" not in str(name) for name, order in pipelines)
        with self.open_store() as store:
            found = replay(store, loaded, write=opts.write, only_fill=has_pipelines)
        for line in _lines(found):
            print(printable(line))
        if found.changed:
            again = " ".join([args[0], *(f"-a {override}" for override in opts.overrides or ())])
            hint = (
                f"scrapy undo {found.site}` takes it back"
                if opts.write
                else f"scrapy replay {again} --write` stores it"
            )
            print(as_typed(f"`{hint}"))


def _lines(found: "Replay") -> Iterator[str]:
    from crawler.runs.pages.replay import Fate

    words = {
        Fate.FILLED: "filled in {:,}",
        Fate.CHANGED: "changed in {:,}",
        Fate.EMPTIED: "not found in {:,}, which keep their values",
        Fate.WITHHELD: "different in {:,}, which keep their values, since a replay runs no pipelines",
        Fate.ADDED: "empty in {:,}",
        Fate.CONFIRMED: "right again in {:,}, whose held changes go",
    }
    verb = "changed" if found.is_written else "would change"
    yield f"{found.site}: read {found.pages:,} kept pages; {found.changed:,} of {found.items:,} items {verb}"
    for name, field in found.fields.items():
        yield f"  {name}: " + "; ".join(words[fate].format(count) for fate, count in field.items.most_common())
        for sample in field.samples:
            yield f"    {_short(sample.old)} -> {_short(sample.new)}  {sample.url}"
    for count, text in (
        (found.unpaired, "stored items are no longer read from their pages, and stay as they are"),
        (found.without_page, "stored items have no kept page"),
        (found.new, "rows are new; the next crawl stores them"),
    ):
        if count:
            yield f"  {count:,} {text}"
    for error, count in found.errors.most_common(_SHOWN_ERRORS):
        yield f"  {count:,} pages failed: {error}  {found.error_urls[error]}"


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."
