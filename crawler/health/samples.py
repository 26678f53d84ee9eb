"""The layouts of the pages that a run sampled, which wait in the store until its verdict says whether to learn."""

from collections.abc import Sequence

import msgspec

from crawler.items import Record
from crawler.runs.records import Run
from crawler.store import Store
from crawler.store.codec import from_values

PAGE_SAMPLES = "page_samples"
_MOST = 60


class PageSample(Record):
    page: str
    task: str
    host: str
    features: list[str] = msgspec.field(default_factory=list)
    is_ending: bool = False
    title: str = ""
    is_closed: bool = False


def load_samples(store: Store, run: Run) -> list[PageSample]:
    records = store.records(PAGE_SAMPLES, run.site, run.scope_id)
    return [from_values(one, PageSample) for record in records if record["run"] == run.id for one in record["samples"]]


def add_samples(store: Store, run: Run, samples: Sequence[PageSample]) -> None:
    if len(known := load_samples(store, run)) < _MOST:
        record = {"site": run.site, "run": run.id, "samples": [*known, *samples]}
        store.put_record(PAGE_SAMPLES, run.site, run.scope_id, record)


def drop_samples(store: Store, run: Run) -> None:
    store.delete_record(PAGE_SAMPLES, run.site, run.scope_id)
