import argparse
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError
from crawler.program import as_typed
from crawler.words import counted

if TYPE_CHECKING:
    from crawler.authoring.inference.specs import Spec
    from crawler.authoring.learn.live import Draw
    from crawler.authoring.learn.site import LearnResult
    from crawler.config.load import LoadedSite
    from crawler.documents.page import Page
    from crawler.spiders.probe import Fetch

_EXAMPLE = re.compile(r"([\w -]+)=(.*)", re.S)
_UNSURE = 3


class Command(commands.Command):
    """Draft a site file from a page, with or without example values

    Examples are values of one item, as in "price=$11.99", on the first page or on its row's own page; repeat a name
    for a list. The draft is checked on the further pages, and on a few more of a URL's host. Where scripts draw
    the page, it drafts their requests; a FILE may be a HAR file of those. Exits with 3 where it is
    unsure of the draft, and with 1 where there is none.
    """

    usage = "URL or FILE... [NAME=EXAMPLE...] [-O FILE] [--force] [-a KEY=VALUE]"
    arguments = (1, None)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("-O", "--output", metavar="FILE", help="where to write it (default: standard output)")
        parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
        parser.add_argument(
            "-a",
            dest="overrides",
            action="append",
            metavar="KEY=VALUE",
            help="a key for the site file, such as http.user_agent=browser, locale=de or render=true",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.authoring.display import Display
        from crawler.authoring.learn.doubts import Cause
        from crawler.authoring.preview.hints import hints_for_page
        from crawler.export.whole_files import WholeFiles
        from crawler.secrets import SECRETS

        sources, examples = _parse(args)
        output = _output(opts)
        result, first = self._learn(sources, examples, opts.overrides or [])

        display = Display(sys.stderr)
        if result.text and output:
            with WholeFiles() as files, files.open(output) as file:
                file.write(result.text.encode())
        if result.text:
            sys.stdout.buffer.write((SECRETS.hide(result.text) if output else result.text).encode())
            sys.stdout.flush()
            items = [item for found in result.items for item in found]
            display.items(items, 5)
            display.say(f"\nThe draft gives {counted(len(items), 'item')} on {counted(len(result.items), 'page')}.")
        elif not examples and not result.doubts:
            display.say("Nothing on this page looks like data. Give an example, as in name=VALUE.", "yellow")
        hints = (
            []
            if result.text and all(doubt.cause != Cause.NOT_FOUND for doubt in result.doubts)
            else hints_for_page(first)
        )
        display.notes([*(f"Unsure of {doubt}" for doubt in result.doubts), *hints])
        if result.text and output:
            has_start = result.text.startswith("start:")
            display.say(
                as_typed(f"Wrote {output}. Run it with: scrapy crawl {output}{'' if has_start else ' -a start=URL'}")
            )
        return 1 if not result.text else _UNSURE if result.doubts else 0

    def _learn(
        self, sources: list[Path | str], examples: dict[str, list[str]], overrides: list[str]
    ) -> "tuple[LearnResult, Page]":
        """With the page that it began at."""
        from crawler.authoring.learn.site import learn_site
        from crawler.authoring.sources import NO_ADDRESS, read_saved
        from crawler.tasks import Kind, Link

        loaded = self._bare_site(sources, overrides)
        settings = loaded.document.value
        http = loaded.site.http
        files = [source for source in sources if isinstance(source, Path)]
        if any(file.suffix.lower() == ".har" for file in files):
            return _learn_from_har(sources, examples, settings)
        saved = {file: read_saved(file, http.max_size, None, http.encoding) for file in files}
        start = [source if isinstance(source, str) else saved[source].url for source in sources]
        start = [url for url in dict.fromkeys(start) if url != NO_ADDRESS]
        if files == sources:
            return learn_site(list(saved.values()), examples, start, settings), saved[files[0]]

        from crawler.authoring.learn.live import learn_live
        from crawler.authoring.learn.watching import run_watching

        async def job(fetch: "Fetch", draw: "Draw | None") -> "tuple[LearnResult, Page]":
            starts = zip((url for url in sources if isinstance(url, str)), loaded.site.start, strict=True)
            live = {url: await fetch(Link(entry.url or url, "list", Kind.START)) for url, entry in starts}
            pages = [saved[source] if isinstance(source, Path) else live[source] for source in sources]
            if isinstance(sources[0], Path):
                return learn_site(pages, examples, start, settings), pages[0]
            return await learn_live(pages, examples, start, settings, fetch, draw), pages[0]

        return run_watching(self.settings, loaded, job)

    def _bare_site(self, sources: list[Path | str], overrides: list[str]) -> "LoadedSite":
        """It can draw a page if this machine has a browser, and the user has not settled `render`."""
        from crawler.authoring.learn.draft import bare_site_file
        from crawler.authoring.sources import NO_ADDRESS

        if wrong := [text for text in overrides if re.match(r"(?:start|pages|extends)\b", text)]:
            raise InputError(f"-a {wrong[0]}: learn writes this key itself")
        start = [source for source in sources if isinstance(source, str)]
        moved = [re.sub(r"^render\b", "pages.list.render", override) for override in overrides]
        if start and moved == overrides:
            from crawler.browser.chromium import check_browser

            drawing = self.load_site(bare_site_file(start, draws=True), overrides)
            with suppress(InputError):
                check_browser(drawing, self.settings)
                return drawing
        return self.load_site(bare_site_file(start or [NO_ADDRESS]), moved)


def _learn_from_har(
    sources: list[Path | str], examples: dict[str, list[str]], settings: "Spec"
) -> "tuple[LearnResult, Page]":
    from crawler.authoring.learn.site import find_source, learn_from_request
    from crawler.authoring.learn.traffic import read_har

    if not all(isinstance(source, Path) and source.suffix.lower() == ".har" for source in sources):
        raise InputError("give either HAR files or pages, not both")
    exchanges = [exchange for source in sources for exchange in read_har(Path(source))]
    source = find_source(exchanges, examples, settings) or exchanges[0]
    return learn_from_request(source, exchanges, examples, settings), source.page


def _parse(args: list[str]) -> tuple[list[Path | str], dict[str, list[str]]]:
    from crawler.authoring.learn.examples import check_field_name
    from crawler.authoring.sources import source_of

    sources: list[Path | str] = []
    examples: dict[str, list[str]] = {}
    for argument in args:
        if not (example := _EXAMPLE.fullmatch(argument)):
            sources.append(source_of(argument))
            continue
        name, text = example[1].strip(), example[2].strip()
        if not name or not text:
            raise InputError(f"'{argument}' needs a name and a value; put a value with $ in single quotes")
        check_field_name(name)
        examples.setdefault(name, []).append(text)
    if not sources:
        raise InputError("give the URL or file of a page before the examples")
    return sources, examples


def _output(opts: argparse.Namespace) -> Path | None:
    from crawler.config.catalog import ENDINGS

    if opts.output in (None, "-"):
        return None
    if not opts.output.lower().endswith(ENDINGS):
        raise InputError(f"-O {opts.output}: a site file's name ends in .yaml")
    if (path := Path(opts.output).expanduser()).exists() and not opts.force:
        raise InputError(f"{path} exists; add --force to replace it")
    return path
