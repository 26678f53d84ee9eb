"""A run's outcome and counts as Scrapy stats, under `sitewright/`."""

from typing import Self

from scrapy.crawler import Crawler

from crawler import signals
from crawler.runs.records import Run

_ITEM_COUNTS = ("new", "changed", "unchanged", "gone")


class RunStats:
    """They are of the whole run, with what other workers did and what was done before a resume."""

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats
        crawler.signals.connect(self._run_finished, signals.run_finished)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _run_finished(self, run: Run) -> None:
        stats = {
            "run": run.id,
            "outcome": str(run.outcome),
            "problems": len(run.problems),
            **{f"items/{name}": run.counts.get(name, 0) for name in _ITEM_COUNTS},
            **{f"pages/{status}": count for status, count in run.tasks.items()},
            "pages/left_out": run.counts.get("left_out", 0),
            **{f"fill_rate/{name}": round(filled / rows, 4) for name, (filled, rows) in run.fills().items()},
        }
        for name, value in stats.items():
            self._stats.set_value(f"sitewright/{name}", value)
