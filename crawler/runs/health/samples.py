"""The layouts of the pages that a run sampled, which wait in the store until its verdict says whether to learn."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from crawler.runs.records import Run, list_of
from crawler.store import Store
from crawler.store.codec import Codec

PAGE_SAMPLES = "page_samples"
_MOST = 60


@dataclass
class PageSample:
    page: str
    task: str
    host: str
    features: list[str] = field(default_factory=list)
    is_ending: bool = False
    title: str = ""
    is_closed: bool = False


_ENCODE, _DECODE = list_of(Codec(PageSample, "page task host features is_ending title is_closed"))


def load_samples(store: Store, run: Run) -> list[PageSample]:
    records = store.records(PAGE_SAMPLES, run.site, run.scope_id)
    return list(_DECODE(records[0]["samples"])) if records and records[0]["run"] == run.id else []


def add_samples(store: Store, run: Run, samples: Sequence[PageSample]) -> None:
    if len(known := load_samples(store, run)) < _MOST:
        record = {"site": run.site, "run": run.id, "samples": _ENCODE([*known, *samples])}
        store.put_record(PAGE_SAMPLES, run.site, run.scope_id, record)


def drop_samples(store: Store, run: Run) -> None:
    store.delete_record(PAGE_SAMPLES, run.site, run.scope_id)
