"""Every log line passes here, tracebacks and other libraries' too."""

import logging
import re

from scrapy import LogRootFormatter
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawler.secrets import SECRETS

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without secrets, and without characters by which scraped text could command a terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", SECRETS.hide(text))


class SecretHidingFormatter(LogRootFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def quieten(settings: BaseSettings) -> None:
    """Leaves out Scrapy's account of its own start and end, unless a log level was asked for."""
    if (settings.getpriority("LOG_LEVEL") or 0) < SETTINGS_PRIORITIES["cmdline"] and settings["LOG_LEVEL"] == "INFO":
        levels = {
            "scrapy": "WARNING",
            "scrapy-playwright": "WARNING",
            "scrapy.extensions.feedexport": "INFO",
            "scrapy.extensions.event_loop_lag": "ERROR",  # a large page takes its time
        }
        settings.set("LOG_VERSIONS", [], priority="command")
        settings.set("LOG_LEVELS", levels | settings.getdict("LOG_LEVELS"), priority="cmdline")
        settings.set("LOG_FORMAT", "%(asctime)s %(levelname)s: %(message)s", priority="command")
