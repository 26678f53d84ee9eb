"""The layouts of the pages that a run sampled, which wait in the store until its verdict says whether to learn."""

from collections import defaultdict
from collections.abc import Sequence

from crawler.health.layout import PageSample
from crawler.health.profile import Profile
from crawler.health.wording import shared_parts
from crawler.runs.records import Run
from crawler.store import Store
from crawler.store.codec import from_values
from crawler.tasks import Note

PAGE_SAMPLES = "page_samples"
_MOST = 60


def add_samples(store: Store, run: Run, samples: Sequence[PageSample]) -> None:
    if len(known := _load(store, run)) < _MOST:
        record = {"site": run.site, "run": run.id, "samples": [*known, *samples]}
        store.put_record(PAGE_SAMPLES, run.site, run.scope_id, record)


def drop_samples(store: Store, run: Run) -> None:
    store.delete_record(PAGE_SAMPLES, run.site, run.scope_id)


def learn_layouts(store: Store, run: Run, profile: Profile) -> None:
    """Without the pages that were doubted afterwards."""
    samples = _load(store, run)
    tasks = store.get_tasks(run.queue, {sample.task for sample in samples}) if run.counts["doubted"] else {}
    by_page = defaultdict(list)
    for sample in samples:
        if sample.task not in tasks or tasks[sample.task].note != Note.DOUBTED:
            by_page[sample.page].append(sample)
    for page, some in by_page.items():
        known = profile.page(page)
        known.layout.learn(some)
        if len(titles := {one.title for one in some if one.title and not one.is_ending}) > 1:
            known.site_names = shared_parts(titles)


def _load(store: Store, run: Run) -> list[PageSample]:
    records = store.records(PAGE_SAMPLES, run.site, run.scope_id)
    return [from_values(one, PageSample) for record in records if record["run"] == run.id for one in record["samples"]]
