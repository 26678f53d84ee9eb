"""The commands' messages and the site files' shorthand, as a page says them."""

import re

from cronsim import CronSim

from crawler.config.schedule import is_cron
from crawler.items import to_datetime
from crawler.program import as_typed

_COMMAND = r"(?:scrapy|sitewright|crawler)'? (?:repair|status|undo|crawl --due)\b"
_COMMAND_TO_TYPE = re.compile(rf"; (?:(?!; ).)*{_COMMAND}.*")
_FIRST_WORD = re.compile(r"^[a-z](?=[a-z]* )")
_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week"}


def in_plain_words(message: str) -> str:
    """Without the command to type next, for which the page has a button."""
    return _FIRST_WORD.sub(lambda letter: letter[0].upper(), as_typed(_COMMAND_TO_TYPE.sub("", message)))


def schedule_in_words(schedule: str, timezone: str) -> str:
    if is_cron(schedule):
        return f"{CronSim(schedule, to_datetime(0)).explain()} ({timezone})"
    if not (found := re.fullmatch(r"(\d+) ?([smhdw])", schedule)):
        return f"Every {schedule}"
    return f"Every {_UNITS[found[2]]}" if found[1] == "1" else f"Every {found[1]} {_UNITS[found[2]]}s"


def wait_in_words(milliseconds: int) -> str:
    if milliseconds <= 0:
        return "due"
    if (minutes := -(-milliseconds // 60_000)) < 90:
        return f"in {minutes} min"
    return f"in {minutes / 60:.0f} h" if minutes < 2880 else f"in {minutes // 1440} days"
