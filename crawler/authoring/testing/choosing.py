"""Picks a few varied kept pages of a page type."""

import re
from itertools import chain

from crawler.authoring.testing.cases import Case, Outcome, Source, ending_of
from crawler.authoring.testing.reading import Tester, Trial
from crawler.errors import PageError
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store
from crawler.store.pages import KeptPage
from crawler.tasks import ListPosition

MOST_PAGES = 8
_FEWEST_PAGES = 2
_MOST_TRIED = 200


def choose_cases(store: Store, tester: Tester, page_type: str) -> list[Case]:
    """Each shows what those before it do not: a field that is filled or empty, or a kind of link."""
    bodies = KeptBodies(store, tester.site.name)
    candidates = []
    for kept in _latest_pages(store, tester.site.name, page_type):
        try:
            trial = tester.read(_case_of(kept, bodies))
        except PageError:  # pruned meanwhile
            continue
        if not trial.error:
            candidates.append((kept, _traits(trial)))
    chosen: list[Case] = []
    shown: set[str] = set()
    stem = re.sub(r"\W", "_", page_type)
    while candidates and len(chosen) < MOST_PAGES:
        best = max(range(len(candidates)), key=lambda index: len(candidates[index][1] - shown))
        kept, traits = candidates.pop(best)
        if traits <= shown and len(chosen) >= _FEWEST_PAGES:
            break
        shown |= traits
        chosen.append(_case_of(kept, bodies, f"{stem}-{len(chosen) + 1}"))
    return chosen


def _latest_pages(store: Store, site: str, page_type: str) -> list[KeptPage]:
    """The last believed version of each, from all over the site."""
    latest: dict[str, tuple[int, str]] = {}
    for kept in chain.from_iterable(store.scan_pages(site, page_type)):
        if not kept.is_doubted:
            latest[kept.task.id] = max(latest.get(kept.task.id, (0, "")), (kept.time, kept.id))
    ids = [kept_id for _, kept_id in latest.values()]
    spread = ids[:: len(ids) // _MOST_TRIED + 1]
    return sorted(store.get_pages(site, spread).values(), key=lambda kept: kept.url)


def _traits(trial: Trial) -> set[str]:
    lacking = {f"no {key}" for key in (*trial.missed, *({"rows", "next"} - trial.found))}
    return trial.found | lacking


def _case_of(kept: KeptPage, bodies: KeptBodies, name: str = "page") -> Case:
    """Secrets stay hidden, as the store has them."""
    task = kept.task
    source = Source(
        page_type=task.page,
        url=kept.url,
        file="",
        fetched_at=kept.fetch_time // 1000,
        status=kept.status,
        encoding=kept.encoding,
        headers=kept.headers,
        depth=task.depth,
        request_url=None if task.url == kept.url else task.url,
        request_body=task.body,
        request_headers=task.headers,
        data=task.data,
        helpers=task.helpers,
        row=task.row.values if task.row else None,
        position=task.position and ListPosition(task.position.number, "", tally=task.position.tally),
    )
    case = Case(name, source, bodies.read(kept), Outcome())
    source.file = f"{name}.{ending_of(case.page())}"
    return case
