import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError
from crawler.program import as_typed

if TYPE_CHECKING:
    from crawler.authoring.testing.cases import Case
    from crawler.authoring.testing.reading import Tester, Trial
    from crawler.config.catalog import Catalog


class Command(commands.Command):
    """Test site files against saved pages, with no store, network or secret

    Reads the pages in sites/tests/SITE/ and compares their items and links with those saved beside them. With no SITE,
    tests all that have such a folder. Exits with 1 on a difference, or on a selector that finds nothing in any page.
    """

    usage = "[SITE...] [--update]"
    arguments = (0, None)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--update",
            action="store_true",
            help="save a few kept pages of each page type that has none, and expect what the pages give now",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.config.catalog import Catalog

        catalog = Catalog(self.settings["CRAWLER_SITES"])
        tests = Path(self.settings["CRAWLER_SITES"], "tests")
        names = {path.parent.name for path in tests.glob("*/*.expected.json")}
        if opts.update:
            names.update(name for name in catalog.names() if not catalog.is_bundled(name))
        if not (args or names):
            raise InputError(f"there are no saved pages in {tests}; crawl a site, then run: scrapy test SITE --update")
        codes = []
        for name in args or sorted(names):
            try:
                codes.append(self._test(name, catalog, tests, opts.update))
            except InputError as error:
                print(as_typed(str(error)), file=sys.stderr)
                codes.append(2)
        return max(codes)

    def _test(self, name: str, catalog: "Catalog", tests: Path, update: bool) -> int:
        from crawler.authoring.testing.cases import load_cases, save_case
        from crawler.authoring.testing.reading import Tester
        from crawler.config.load import load_site

        # Without variables, every machine gets the same result.
        loaded = load_site(name, catalog, complete=False, environment={})
        name = loaded.file.name
        tester = Tester(loaded)
        cases = load_cases(tests / name)
        if update:
            cases += self._from_store(tester, cases)
        if not cases:
            mend = "crawl it first, with `keep_pages` on" if update else f"run: scrapy test {name} --update"
            raise InputError(f"{name}: there are no saved pages in {tests / name}; {mend}")
        trials = [tester.read(case) for case in cases]
        for trial in trials:
            if update and not trial.error:
                trial.case.expected = trial.outcome
                save_case(tests / name, trial.case)
        return _report(name, tester, trials, "updated" if update else "ok")

    def _from_store(self, tester: "Tester", cases: "list[Case]") -> "list[Case]":
        from crawler.authoring.testing.choosing import choose_cases

        if not (lacking := _without_pages(tester, cases)):
            return []
        with self.open_store() as store:
            return [case for page_type in lacking for case in choose_cases(store, tester, page_type)]


def _without_pages(tester: "Tester", cases: "list[Case]") -> list[str]:
    saved = {case.source.page_type for case in cases}
    return [page_type for page_type in tester.site.pages if page_type not in saved]


def _report(name: str, tester: "Tester", trials: "list[Trial]", success: str) -> int:
    from crawler.authoring.testing.differences import differences
    from crawler.logs import printable

    lines = []
    for trial in trials:
        if found := [trial.error] if trial.error else list(differences(trial.case.expected, trial.outcome)):
            lines.append(f"{trial.case.source.file} ({trial.case.source.url})")
            lines += [f"  {line}" for line in found]
    lines += [f"{key} finds nothing in any saved page" for key in tester.dead_selectors(trials)]
    items = sum(len(trial.outcome.items) for trial in trials)
    links = sum(len(trial.outcome.links) for trial in trials)
    print(f"{name}: {'failed' if lines else success} (pages: {len(trials)}, items: {items:,}, links: {links:,})")
    for line in lines:
        print(f"  {printable(line)}")
    if lacking := _without_pages(tester, [trial.case for trial in trials]):
        print(f"  not tested, with no saved page: {', '.join(lacking)}")
    return 1 if lines else 0
