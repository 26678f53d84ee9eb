"""The Jinja environment in which `macros.jinja` draws the views, for the report and any other page."""

from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined

from crawler.export.preview import bare_address, brief, field_names, is_web_url
from crawler.items import to_datetime
from crawler.program import as_typed
from crawler.report.charts import BAR_PARTS, fill_lines, items_chart, standing
from crawler.report.differences import differences
from crawler.runs.records import Run


def environment(*packages: str) -> Environment:
    """Templates are found in these packages, and then in the report's. All text is escaped."""

    def load(name: str) -> str | None:
        found = (file for package in (*packages, "crawler.report") if (file := files(package) / name).is_file())
        return next((file.read_text(encoding="utf-8") for file in found), None)

    made = Environment(
        loader=FunctionLoader(load), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    made.filters.update(brief=brief, number="{:,}".format, time=_time, duration=_duration, percent=_percent)
    made.filters.update(short_url=_short_url, as_typed=as_typed, as_problem=as_typed)
    made.globals.update(bar_parts=BAR_PARTS, items_chart=items_chart, fill_lines=fill_lines, field_names=field_names)
    made.globals.update(differences=differences, standing=standing)
    made.tests["web_url"] = is_web_url
    return made


def stylesheet() -> str:
    return (files("crawler.report") / "report.css").read_text(encoding="utf-8")


def _short_url(url: str) -> str:
    return brief(bare_address(url), 80)


def _time(time: int, form: str = "%Y-%m-%d %H:%M") -> str:
    return to_datetime(time).strftime(form)


def _duration(run: Run) -> str:
    seconds = ((run.end_time or run.update_time) - run.start_time) / 1000
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{share if share in (0, 1) else min(max(share, 0.01), 0.99):.0%}"
