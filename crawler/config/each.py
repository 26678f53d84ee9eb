"""`each`: one request for every value of a list, a range, a file or a function."""

import calendar
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from importlib.resources.abc import Traversable
from itertools import count, islice, product
from math import prod
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import pydantic
from pydantic import AfterValidator, model_validator

from crawler.config.template import MissingValueError, fill, fill_json, placeholders
from crawler.config.types import Model, Text, widened, wrong
from crawler.errors import PageError
from crawler.items import TIME_FIELDS, Values, storable

MAX_REQUESTS = 1_000_000
_SPAN = r"(\d+) ?(day|week|month|year)s?"
_NUMBER = r"(?:\d*\.)?\d+(?:e-\d\d?)?"
_NO_STEP = "'{}' is no step; numbers take one such as 10 or 0.5, and days one such as 1 week or 1 month"
_NAMED_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
Hooks = Mapping[str, Callable[..., Any]]


class Series(Model):
    """The values of one name: a list, `{from, to, step}`, `{file: PATH}` or `{call: NAME}`."""

    values: Any = None
    """The list, which may also stand alone."""
    first: Text | None = pydantic.Field(None, alias="from")
    """A number, or a day such as 2024-01-01, today, 30 days ago or in 2 weeks."""
    last: Text | None = pydantic.Field(None, alias="to")
    """The last number or day, which is included."""
    step: Text | None = None
    """A number, or a span such as 1 week or 1 month. Default: 1, or 1 day."""
    call: Text | None = None
    """A function of hooks.py that gives the values."""
    file: Text | None = None
    """A CSV file or workbook, relative to the site file. Each row is a value, whose cells are {name.column}."""
    _rows: list[Values] = pydantic.PrivateAttr(default_factory=list)

    def read_file(self, file: Traversable) -> None:
        """Raises InputError."""
        from crawler.config.list_files import rows_of

        self._rows = rows_of(file)

    @property
    def parts(self) -> list[str]:
        """What may follow its name and a dot in a placeholder."""
        if self.file is None:
            return ["end"]
        return list(self._rows[0]) if self._rows else []

    @classmethod
    def expand(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"values": value}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        is_range = any(part is not None for part in (self.first, self.last, self.step))
        if is_range + (self.values is not None) + (self.call is not None) + (self.file is not None) != 1:
            raise wrong("give a list, {from, to, step}, {file: PATH} or {call: NAME}")
        if is_range and (self.first is None or self.last is None):
            raise wrong("a range needs both 'from' and 'to'")
        if self.values == []:
            raise wrong("the list is empty")
        if is_range and not any(placeholders([self.first, self.last, self.step])):
            try:
                next(_range("", self, {}, date.today()))
            except (ValueError, ArithmeticError) as error:
                raise wrong(str(error)) from None
        return self


def _free_names(each: dict[str, Series]) -> dict[str, Series]:
    if taken := [name for name in each if name in TIME_FIELDS]:
        raise wrong("every item has this field already; choose another name", taken[0])
    return each


_OR_LIST = widened(lambda schema: [schema, {"type": ["array", "string", "number"]}])
Each = Annotated[dict[str, Annotated[Series, _OR_LIST]], AfterValidator(_free_names)]


def today_in(timezone: str, time: float) -> date:
    return datetime.fromtimestamp(time, ZoneInfo(timezone)).date()


def combinations(each: Each, names: Values, hooks: Hooks, today: date) -> Iterator[Values]:
    """The data of each request. A day comes with its step's last day, as `_NAME.end`. Raises PageError."""
    choices = []
    for name, series in each.items():
        try:
            choices.append(list(islice(_values(name, series, names, hooks, today), MAX_REQUESTS + 1)))
        except MissingValueError:
            return
        except (ValueError, ArithmeticError) as error:
            raise PageError(f"each.{name}: {error}") from None
        if prod(map(len, choices)) > MAX_REQUESTS:
            raise PageError(f"each.{name}: that makes more than {MAX_REQUESTS:,} requests")
    for parts in product(*choices):
        yield {name: value for part in parts for name, value in part.items()}


def _values(name: str, series: Series, names: Values, hooks: Hooks, today: date) -> Iterator[Values]:
    if series.first is not None:
        yield from _range(name, series, names, today)
        return
    if series.file is not None:
        yield from ({name: dict(row)} for row in series._rows)
        return
    try:
        found = hooks[series.call]() if series.call else fill_json(series.values, names)
        is_many = isinstance(found, Iterable) and not isinstance(found, str | dict)
        yield from ({name: storable(value)} for value in (found if is_many else [found]) if value is not None)
    except Exception as error:
        if not series.call:
            raise
        raise ValueError(f"hooks.{series.call}() raised {type(error).__name__}: {error}") from error


def _range(name: str, series: Series, names: Values, today: date) -> Iterator[Values]:
    """It runs from its first value toward its last, upward or downward."""
    first, last = (_end(fill(text or "", names), today) for text in (series.first, series.last))
    step = fill(series.step or "1", names).strip().lower().removeprefix("-")
    # Pages from 2 to "{_last}" are none where the last is 1.
    goes_up = any(placeholders(series.last)) and not (series.step or "").strip().startswith("-")
    if goes_up and type(first) is type(last) and first > last:  # type: ignore[operator]
        return
    if isinstance(first, Decimal) and isinstance(last, Decimal):
        yield from ({name: number} for number in _numbers(first, last, step))
    elif isinstance(first, date) and isinstance(last, date):
        yield from ({name: day.isoformat(), f"_{name}.end": end.isoformat()} for day, end in _days(first, last, step))
    else:
        raise ValueError("'from' and 'to' must both be numbers, or both be days")


def _numbers(first: Decimal, last: Decimal, step: str) -> Iterator[int | float]:
    """Counted in decimal, in which three steps of 0.1 are 0.3."""
    if not re.fullmatch(_NUMBER, step) or not (size := Decimal(step)):
        raise ValueError(_NO_STEP.format(step))
    is_whole = not (first % 1 or size % 1)
    if is_whole and last % 1:
        raise ValueError(f"'{last}' is not a whole number, as 'from' and 'step' are")
    for index in range(int(abs(last - first) // size) + 1):
        number = first + index * size.copy_sign(last - first)
        yield int(number) if is_whole else float(number)


def _days(first: date, last: date, step: str) -> Iterator[tuple[date, date]]:
    """The first and last day of each step."""
    span = re.fullmatch(_SPAN, f"{step} day" if step.isdecimal() else step if step[:1].isdecimal() else f"1 {step}")
    if not span or not (size := int(span[1])):
        raise ValueError(_NO_STEP.format(step))
    for offset in count(0, size if first <= last else -size):
        if not min(first, last) <= (day := _moved(first, offset, span[2])) <= max(first, last):
            return
        yield day, _moved(first, offset + size, span[2]) - timedelta(days=1)


def _end(text: str, today: date) -> Decimal | date:
    text = text.strip().lower()
    if re.fullmatch(f"-?{_NUMBER}", text):
        return Decimal(text)
    if text in _NAMED_DAYS:
        return _moved(today, _NAMED_DAYS[text], "day")
    if span := re.fullmatch(f"{_SPAN} (?:ago|ahead|from now)", text) or re.fullmatch(f"in {_SPAN}", text):
        return _moved(today, -int(span[1]) if text.endswith("ago") else int(span[1]), span[2])
    try:
        return datetime.fromisoformat(text.upper()).date()
    except ValueError:
        raise ValueError(f"'{text}' is not a number, or a day such as 2024-01-31, today or 30 days ago") from None


def _moved(day: date, amount: int, unit: str) -> date:
    if unit in ("day", "week"):
        return day + timedelta(days=amount * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + amount * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
