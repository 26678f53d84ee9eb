"""One piece of work on a site, done as its command does it. Each answer has the site's secrets hidden."""

import re
from dataclasses import dataclass, replace

from scrapy.settings import Settings

from crawler import urls
from crawler.api import Project
from crawler.authoring.preview.page import Part, check_page_type, try_page
from crawler.authoring.preview.trace import shown
from crawler.authoring.repair.result import RepairResult
from crawler.authoring.sources import start_for
from crawler.config.catalog import SiteFile
from crawler.config.load import load_site
from crawler.console.workers.process import within
from crawler.errors import InputError
from crawler.items import Values
from crawler.loaders.reader import compile_site
from crawler.runs.mends import drop_lapsed
from crawler.runs.site_files import catalog_of
from crawler.secrets import SECRETS
from crawler.snapshots.replay import Replay
from crawler.store import open_store

ROWS_SHOWN = 50
_LINKS_SHOWN = 12
_PAGE_OPTION = re.compile(r": add --page .*")


@dataclass(frozen=True)
class Stage:
    """A line of a trace. The first of a field has its name."""

    part: str
    summary: str
    stage: str
    gives: str
    is_lost: bool


@dataclass(frozen=True)
class Trial:
    url: str
    page: str
    items: list[Values]
    item_count: int
    links: list[tuple[str, str, str]]
    """Kind, page type and URL."""
    link_count: int
    stages: list[Stage]
    notes: list[str]


@within(60)
def check(settings: Settings, file: SiteFile) -> str:
    """Gives the name under which its results are stored. Its variables may be another machine's."""
    loaded = load_site(file, catalog_of(settings), complete=False)
    compile_site(loaded)
    return loaded.site.name


@within(180)
def try_file(settings: Settings, file: SiteFile, address: str, page_type: str) -> Trial:
    from crawler.spiders.probe import run_probe

    loaded = load_site(file, catalog_of(settings))
    compile_site(loaded)
    check_page_type(loaded.site, page_type.strip() or None)
    start = start_for(loaded, web_address(address) if address.strip() else None, page_type.strip() or None)
    page = run_probe(settings, loaded, lambda fetch: fetch(start.link))
    preview = try_page(loaded, start.link.page, page, start.data)
    hide = SECRETS.hide
    return Trial(
        hide(page.url),
        start.link.page,
        SECRETS.hide_in(preview.items[:ROWS_SHOWN]),
        len(preview.items),
        [(link.kind, link.page, hide(link.url)) for link in preview.links[:_LINKS_SHOWN]],
        len(preview.links),
        [stage for part in preview.parts for stage in _stages(part)],
        [hide(_PAGE_OPTION.sub(": try it as that page type", note)) for note in preview.notes],
    )


def _stages(part: Part) -> list[Stage]:
    stages: list[Stage] = []
    for trace in part.traces:
        for step in trace.steps:
            name = "or " * (bool(stages) and step is trace.steps[0]) + step.stage
            gives = step.loss or shown(step.values[0]) + f" and {len(step.values) - 1} more" * (len(step.values) > 1)
            head = ("", "") if stages else (part.name, part.summary)
            stages.append(Stage(*head, SECRETS.hide(name), SECRETS.hide(gives), bool(step.loss)))
    return stages


def web_address(text: str) -> str:
    if (url := urls.from_user(text.strip())) is None:
        raise InputError(f"'{text.strip()}' is no http or https address")
    return url


@within(900)
def repair_file(settings: Settings, file: SiteFile) -> RepairResult:
    from crawler.authoring.repair.site import repair
    from crawler.spiders.probe import run_probe

    loaded = load_site(file, catalog_of(settings))
    with open_store(settings["CRAWLER_STORE"]) as store:
        result = run_probe(settings, loaded, lambda fetch: repair(loaded, store, fetch))
    return replace(result, checks=[replace(one, evidence=SECRETS.hide(one.evidence)) for one in result.checks])


@within(60)
def drop_lapsed_mends(settings: Settings, file: SiteFile) -> None:
    """The next run would, but until then the site would be said to use them."""
    project = Project(settings=settings)
    with project.store() as store:
        drop_lapsed(store, project.load(file, complete=False))


def replay_file(settings: Settings, reference: str, *, write: bool) -> Replay:
    return Project(settings=settings).replay(reference, write=write)


@within(600)
def deliver(settings: Settings, reference: str) -> bool:
    """Says whether all destinations are up to date."""
    return not any(delivery.is_owed for delivery in Project(settings=settings).deliver(reference))
