"""Every log line passes here, tracebacks and other libraries' too."""

import logging
import re

from scrapy import LogRootFormatter

from crawler.secrets import SECRETS

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without secrets, and without characters by which scraped text could command a terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", SECRETS.hide(text))


class SecretHidingFormatter(LogRootFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))
