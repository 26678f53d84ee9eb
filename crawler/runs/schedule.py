"""When a site's next run is due."""

from zoneinfo import ZoneInfo

from crawler.config.schedule import cron_fields, is_cron, period_seconds
from crawler.items import from_datetime, to_datetime


def next_run(schedule: str, timezone: str, last_start: int) -> int:
    """The first time after a run's start at which `schedule` asks for another, in milliseconds."""
    if not is_cron(schedule):
        return last_start + round(period_seconds(schedule) * 1000)
    from cronsim import CronSim

    # In the hour that autumn repeats, cronsim may name a time's first occurrence, which has passed.
    moments = CronSim(cron_fields(schedule), to_datetime(last_start).astimezone(ZoneInfo(timezone)))
    return next(time for moment in moments if (time := from_datetime(moment)) > last_start)
