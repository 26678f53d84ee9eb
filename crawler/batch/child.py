"""What runs in a site's own process."""

import io
import signal
import sys
import threading
import time
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from multiprocessing.connection import Connection

from scrapy.settings import Settings

from crawler.batch.one_site import crawl
from crawler.errors import InputError, StoreError
from crawler.extensions.progress import ShowLine
from crawler.logs import printable, quieten
from crawler.store import presence

_PROGRESS_SECONDS = 0.5
_HEAD_START_SECONDS = 2
_LOOK_SECONDS = 0.1


class Report(StrEnum):
    OUTPUT = "output"
    PROGRESS = "progress"
    ERROR = "error"
    SETTLED = "settled"


class _Reporter(io.TextIOBase):
    """As the standard error, it sends whole lines, so that those of several sites do not mix."""

    def __init__(self, parent: Connection) -> None:
        self._parent, self._lock, self._unfinished = parent, threading.RLock(), ""

    def send(self, kind: Report, text: str) -> None:
        with self._lock, suppress(OSError):  # the crawl goes on without a parent that was killed
            self._parent.send((kind, printable(text)))

    def write(self, text: str) -> int:
        with self._lock:
            *lines, self._unfinished = (self._unfinished + text).split("\n")
            for line in lines:
                self.send(Report.OUTPUT, line)
        return len(text)


def _report_when_settled(reporter: _Reporter) -> None:
    """Once the crawl mostly waits, or has had a core for so long that it is no small one."""
    for _ in range(int(_HEAD_START_SECONDS / _LOOK_SECONDS)):
        before = time.process_time()
        time.sleep(_LOOK_SECONDS)
        if time.process_time() - before < _LOOK_SECONDS / 10:
            break
    reporter.send(Report.SETTLED, "")


def crawl_and_report(
    settings: Settings, site: str, arguments: Mapping[str, str], parent: Connection, inherited: Sequence[Connection]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until Scrapy takes them over
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for connection in inherited:
        connection.close()
    presence.own_name.cache_clear()
    sys.stderr = reporter = _Reporter(parent)
    threading.Thread(target=_report_when_settled, args=(reporter,), daemon=True).start()
    quieten(settings)
    if settings["LOG_FILE"]:  # which all the sites share
        settings.set("LOG_FORMAT", f"{site.replace('%', '%%')}: {settings['LOG_FORMAT']}", priority="cmdline")
        settings.set("LOG_FILE_APPEND", True, priority="cmdline")
    progress = ShowLine(lambda line: reporter.send(Report.PROGRESS, line), _PROGRESS_SECONDS)
    try:
        code = crawl(settings, site, arguments, progress)
    except (InputError, StoreError) as error:
        reporter.send(Report.ERROR, str(error))
        code = 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        code = 130
    except Exception as error:
        traceback.print_exc()
        reporter.send(Report.ERROR, f"{type(error).__name__}: {error}")
        code = 1
    sys.exit(code)
