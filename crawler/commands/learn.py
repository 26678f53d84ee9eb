import argparse
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError, PageError
from crawler.program import as_typed

if TYPE_CHECKING:
    from crawler.config.load import LoadedSite
    from crawler.documents.page import Page
    from crawler.spiders.probe import Fetch

_EXAMPLE = re.compile(r"([\w -]+)=(.*)", re.S)
_SOME_ARE_MISSING = 3


class Command(commands.Command):
    """Draft a site file from a page, with or without example values

    Examples are values of one item on the first page, as in "price=$11.99"; repeat a name for a list. Further pages
    are of the same kind, and make the selectors surer. Exits with 3 where the draft lacks an example, and with 1
    where there is no draft.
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
        from crawler.authoring.display import Display, counted
        from crawler.authoring.hints import hints_for_page
        from crawler.authoring.learn import learn_site
        from crawler.authoring.sources import NO_ADDRESS, read_saved
        from crawler.export.whole_files import WholeFiles
        from crawler.secrets import SECRETS

        sources, examples = _parse(args)
        output = _output(opts)
        loaded = self._bare_site(sources, opts.overrides or [])
        http = loaded.site.http
        saved = {
            path: read_saved(path, http.max_size, None, http.encoding) for path in sources if isinstance(path, Path)
        }
        live, following = self._fetch(loaded, [url for url in sources if isinstance(url, str)])
        pages = [saved[source] if isinstance(source, Path) else live[source] for source in sources]
        start = [source if isinstance(source, str) else saved[source].url for source in sources]
        start = [url for url in dict.fromkeys(start) if url != NO_ADDRESS]
        lesson = learn_site(pages, examples, start, loaded.document.value, following)

        display = Display(sys.stderr)
        if lesson.text and output:
            with WholeFiles() as files, files.open(output) as file:
                file.write(lesson.text.encode())
        if lesson.text:
            sys.stdout.buffer.write((SECRETS.hide(lesson.text) if output else lesson.text).encode())
            sys.stdout.flush()
            items = [item for found in lesson.items for item in found]
            display.items(items, 5)
            display.say(f"\nThe draft gives {counted(len(items), 'item')} on {counted(len(lesson.items), 'page')}.")
        elif not examples:
            display.say("Nothing on this page looks like data. Give an example, as in name=VALUE.", "yellow")
        hints = [] if lesson.text and not lesson.missing else hints_for_page(pages[0])
        display.notes([*(f"Not found: {sentence}" for sentence in lesson.missing), *hints])
        if lesson.text and output:
            display.say(
                as_typed(f"Wrote {output}. Run it with: scrapy crawl {output}{'' if start else ' -a start=URL'}")
            )
        return 1 if not lesson.text else _SOME_ARE_MISSING if lesson.missing else 0

    def _bare_site(self, sources: list[Path | str], overrides: list[str]) -> "LoadedSite":
        """A site with no fields yet, which says how pages are fetched."""
        from crawler.authoring.sources import NO_ADDRESS
        from crawler.config.catalog import SiteFile

        if wrong := [text for text in overrides if re.match(r"(?:start|pages|extends)\b", text)]:
            raise InputError(f"-a {wrong[0]}: learn writes this key itself")
        start = [source for source in sources if isinstance(source, str)] or [NO_ADDRESS]
        text = json.dumps(
            {"start": start, "pages": {"list": {"fields": {"url": {"builtin": "url"}}}}}, ensure_ascii=False
        )
        overrides = [re.sub(r"^render\b", "pages.list.render", override) for override in overrides]
        return self.load_site(SiteFile("learn", "learn", text), overrides)

    def _fetch(self, loaded: "LoadedSite", urls: list[str]) -> "tuple[dict[str, Page], Page | None]":
        """The pages and, after a lone one, its next page to check the draft on."""
        from crawler.documents.pager import find_next
        from crawler.tasks import Kind, Link

        async def job(fetch: "Fetch") -> "tuple[dict[str, Page], Page | None]":
            starts = zip(urls, loaded.site.start, strict=True)
            pages = {url: await fetch(Link(start.url or url, "list", Kind.START)) for url, start in starts}
            if len(pages) == 1 and (url := find_next(pages[urls[0]])):
                with suppress(PageError):
                    return pages, await fetch(Link(url, "list", Kind.NEXT))
            return pages, None

        if not urls:
            return {}, None
        from crawler.spiders.probe import run_probe

        return run_probe(self.settings, loaded, job)


def _parse(args: list[str]) -> tuple[list[Path | str], dict[str, list[str]]]:
    from crawler.authoring.sources import source_of
    from crawler.items import TIME_FIELDS

    sources: list[Path | str] = []
    examples: dict[str, list[str]] = {}
    for argument in args:
        if not (example := _EXAMPLE.fullmatch(argument)):
            sources.append(source_of(argument))
            continue
        name, text = example[1].strip(), example[2].strip()
        if not name or not text:
            raise InputError(f"'{argument}' needs a name and a value; put a value with $ in single quotes")
        if name in TIME_FIELDS or name.startswith("_"):
            raise InputError(f"'{name}' cannot name a stored field; choose another name")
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
