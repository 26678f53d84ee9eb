"""What a batch shows while it runs."""

import shutil
import sys
from collections.abc import Sequence
from time import monotonic
from typing import TYPE_CHECKING

from crawler.program import as_typed

if TYPE_CHECKING:
    from crawler.supervisor.supervisor import Job

_LIVE_SECONDS = 0.25
_PLAIN_SECONDS = 60


class Display:
    """On a terminal, a line for each running site that rewrites itself under the log. Else those lines now and then."""

    def __init__(self, total: int, is_live: bool, is_quiet: bool) -> None:
        self._total = total
        self._is_live = is_live
        self._is_quiet = is_quiet
        self._lines_drawn = 0
        self._last_shown = monotonic()

    def log(self, site: str, line: str) -> None:
        self.say(f"{site}: {line}")

    def say(self, line: str) -> None:
        self.clear()
        print(as_typed(line), file=sys.stderr, flush=True)

    def show(self, running: Sequence["Job"], waiting: int) -> None:
        if self._is_quiet or monotonic() - self._last_shown < (_LIVE_SECONDS if self._is_live else _PLAIN_SECONDS):
            return
        lines = [f"{self._total - waiting - len(running)} of {self._total} sites done"]
        lines += [f"  {job.progress or job.order.reference}" for job in running]
        if self._is_live:
            size = shutil.get_terminal_size()
            lines = [line[: size.columns - 1] for line in lines[: max(1, size.lines - 1)]]
        self.clear()
        print("\n".join(lines), file=sys.stderr, flush=True)
        self._lines_drawn = len(lines) if self._is_live else 0
        self._last_shown = monotonic()

    def clear(self) -> None:
        if self._lines_drawn:
            print(f"\r\x1b[{self._lines_drawn}A\x1b[J", end="", file=sys.stderr, flush=True)
            self._lines_drawn = 0
