"""The commands' messages and the site files' shorthand, as a page says them."""

import re

from cronsim import CronSim

from crawler.config.schedule import cron_fields, is_cron
from crawler.items import MINUTE, to_datetime, utc_minute
from crawler.program import as_typed, without_command
from crawler.runs.status import SiteStatus

_FIRST_WORD = re.compile(r"^[a-z](?=[a-z]* )")
_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week"}


def in_plain_words(message: str) -> str:
    """Without the command to type next, for which the page has a button."""
    return _FIRST_WORD.sub(lambda letter: letter[0].upper(), as_typed(without_command(message)))


def hint_in_words(next_step: str) -> str:
    """What a finding's next step says besides a command."""
    hint = without_command(f"; {next_step}").removeprefix("; ")
    hint = re.sub(r"-a ([\w.]+)=", r"\1: ", hint)  # as the site file has it
    return hint and f"{in_plain_words(hint)}."


def next_run_in_words(status: SiteStatus) -> str:
    timing = status.timing
    if status.is_paused:
        return f"until {utc_minute(status.paused_until)}" if status.paused_until else "until you end the pause"
    if timing is None or status.next_run is None or status.load_error:
        return ""
    if status.next_run == timing.retry_time:
        return f"retry {timing.retries + 1} of {len(timing.site.retry)} at {utc_minute(status.next_run)}"
    return f"next run {utc_minute(status.next_run)}"


def schedule_in_words(schedule: str, timezone: str) -> str:
    if is_cron(schedule):
        return f"{CronSim(cron_fields(schedule), to_datetime(0)).explain()} ({timezone})"
    if not (found := re.fullmatch(r"(\d+) ?([smhdw])", schedule)):
        return f"Every {schedule}"
    return f"Every {_UNITS[found[2]]}" if found[1] == "1" else f"Every {found[1]} {_UNITS[found[2]]}s"


def wait_in_words(milliseconds: int) -> str:
    if milliseconds <= 0:
        return "due"
    if (minutes := -(-milliseconds // MINUTE)) < 90:
        return f"in {minutes} min"
    return f"in {minutes / 60:.0f} h" if minutes < 2880 else f"in {minutes // 1440} days"
