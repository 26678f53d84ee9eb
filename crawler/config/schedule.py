"""A site's `schedule`: a period such as 6h, cron's five fields, or a nickname such as @daily."""

from datetime import UTC, datetime
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, TypeAdapter

from crawler.config.types import Seconds, Text, wrong
from crawler.errors import InputError

_EXAMPLES = "write a period such as 6h or 1d, cron's five fields such as '30 2 * * *', or '@daily'"
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def cron_fields(schedule: str) -> str:
    return _NICKNAMES.get(schedule.strip().lower(), schedule)


def is_cron(schedule: str) -> bool:
    return len(cron_fields(schedule).split()) > 2


@cache
def period_seconds(schedule: str) -> float:
    """Of a schedule that is not cron's."""
    seconds: float = TypeAdapter(Seconds).validate_python(schedule)
    return seconds


def parse_period(text: str) -> float:
    """In seconds. Raises InputError."""
    if not _is_sound_period(text):
        raise InputError(f"'{text}' is not a period; write it like 12h or 3d")
    return period_seconds(text)


def check_schedule(schedule: str) -> str:
    """Raises ValueError."""
    if not (_is_sound_cron(cron_fields(schedule)) if is_cron(schedule) else _is_sound_period(schedule)):
        raise wrong(f"'{schedule}' is not a schedule; {_EXAMPLES}")
    return schedule


def _is_sound_period(schedule: str) -> bool:
    try:
        return schedule.strip()[-1:].isalpha() and 1 <= period_seconds(schedule) <= 10 * 366 * 86_400
    except ValueError:
        return False


def _is_sound_cron(schedule: str) -> bool:
    from cronsim import CronSim, CronSimError

    try:
        return len(schedule.split()) == 5 and next(CronSim(schedule, datetime.now(UTC)), None) is not None
    except CronSimError:
        return False


Schedule = Annotated[Text, AfterValidator(check_schedule)]
