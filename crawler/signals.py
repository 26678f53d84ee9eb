"""Signals that Sitewright sends beside Scrapy's own. Their handlers may be coroutines, and are waited for.

crawler.signals.connect(self.run_finished, signal=crawler.signals.run_finished)
"""

store_opened = object()
"""The store is open, and the run not yet begun. Arguments: `store`, `spider`."""

run_started = object()
"""This process has begun, resumed or joined a run. Arguments: `run`, `spider`."""

run_finished = object()
"""This process has left its run, whatever the outcome. Arguments: `run`, `store`, `spider`.

`store` is None where the run failed because the store could not be used.
"""
