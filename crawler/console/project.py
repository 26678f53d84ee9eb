"""The console's `Project`, which outlives what the user's code does when it is imported."""

from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from time import monotonic

from scrapy import Spider
from scrapy.settings import Settings

from crawler.api import Project
from crawler.config.catalog import Catalog
from crawler.errors import InputError
from crawler.runs.site_files import catalog_of
from crawler.spiderloader import SiteLoader
from crawler.spiders.own.folder import forget_imports
from crawler.supervisor.calls import Call, CallError, reply
from crawler.supervisor.processes import Start
from crawler.supervisor.rounds import LISTING_SECONDS
from crawler.supervisor.user_code import HOOKS, SPIDERS, without_user_code

_PATIENCE = 3
"""Seconds for which the console waits for an import. A slower one is left out until it has ended."""


class ServedProject(Project):
    """After each edit of hooks.py or a spider, another process imports it first.

    What hangs or crashes there is named in the `settings`, and so left out by all who share them.
    """

    def __init__(self, settings: Settings) -> None:
        # No request waits for a destination: the timetable's rounds deliver.
        super().__init__(settings=settings, deliver_edits=False)
        self._versions: dict[str, dict[Path, int]] = {HOOKS: {}, SPIDERS: {}}
        self._trials: dict[str, _Trial] = {}
        self._trying = Lock()
        self.unsure_answers = 0
        """How often it has left out code that may yet turn out to import."""

    def catalog(self) -> Catalog:
        self._try_edits(HOOKS, "hooks.py")
        return super().catalog()

    def spiders(self) -> Mapping[str, type[Spider] | str]:
        self._try_edits(SPIDERS, "spiders/**/*.py")
        return super().spiders()

    def _try_edits(self, part: str, pattern: str) -> None:
        with self._trying:
            version = _edit_times(Path(self.settings["CRAWLER_SITES"]), pattern)
            if version != self._versions[part]:
                if outdated := self._trials.pop(part, None):
                    outdated.finish()
                self._trials[part] = _Trial(self.settings, part)
                self._versions[part] = version
            if (trial := self._trials.get(part)) is None:
                return
            if trial.is_over:
                self._set_imported(part, self._trials.pop(part).finish())
                forget_imports()
            else:
                self._set_imported(part, False)
                self.unsure_answers += 1

    def _set_imported(self, part: str, is_imported: bool) -> None:
        others = [each for each in self.settings.getlist("CRAWLER_NOT_IMPORTED") if each != part]
        self.settings.set("CRAWLER_NOT_IMPORTED", others if is_imported else [*others, part], priority="cmdline")


class _Trial:
    """Imports one part of the user's code in another process, and waits a moment for that."""

    def __init__(self, settings: Settings, part: str) -> None:
        only_this = without_user_code(settings, [each for each in (HOOKS, SPIDERS) if each != part])
        self._deadline = monotonic() + LISTING_SECONDS
        self._call = Call(Start.FORK_SERVER, _import_user_code, only_this)
        with suppress(CallError):
            self._call.ask(seconds=LISTING_SECONDS)
        self._call.wait(_PATIENCE)

    @property
    def is_over(self) -> bool:
        return self._call.has_answered or monotonic() > self._deadline

    def finish(self) -> bool:
        """Ends its process, and says whether the import had come to its end."""
        try:
            self._call.result(seconds=0)
        except CallError:
            return False
        return True


def _edit_times(folder: Path, pattern: str) -> dict[Path, int]:
    times = {}
    for file in folder.glob(pattern):
        with suppress(OSError):
            times[file] = file.stat().st_mtime_ns
    return times


def _import_user_code(settings: Settings, connection: Connection) -> None:
    reply(connection, "begun")  # the time until here is not the user's code's
    SiteLoader(settings)
    with suppress(InputError):
        _ = catalog_of(settings).hooks
    reply(connection, "imported")
