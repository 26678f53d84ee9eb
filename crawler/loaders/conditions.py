"""`where` and `until`: JMESPath tests that tell a row that fails from one that cannot be judged."""

import re
from typing import Any

import jmespath

from crawler.config.expressions import COMPARATORS, Watched
from crawler.config.template import as_text, fill
from crawler.errors import UnreadableError
from crawler.items import Values

_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")


class MistypedError(UnreadableError):
    """A test compares text with a number, which no row will pass."""


class Condition:
    """A test that notes the comparisons which JMESPath answers with a silent null or false."""

    def __init__(self, expression: str) -> None:
        self.expression = expression
        self._watched = Watched(expression, self._fill_today, self._compare)
        self._values: Values = {}
        self._unlike_sides: tuple[Any, Any] | None = None

    def holds(self, values: Values) -> bool:
        """Raises UnreadableError where it does not hold only because a value is missing or of another type."""
        self._values = values
        self._unlike_sides = None
        try:
            result = self._watched.search(values)
        except jmespath.exceptions.JMESPathTypeError as error:
            raise UnreadableError(f"{error.function_name}() was given {as_text(error.current_value)[:60]}") from None
        except (jmespath.exceptions.JMESPathError, TypeError) as error:
            raise UnreadableError(str(error)[:120]) from None
        if result or (result == 0 and result is not False):  # as JMESPath has it, zero is true
            return True
        if self._unlike_sides:
            raise _comparison_error(*self._unlike_sides)
        return False

    def _fill_today(self, literal: Any) -> Any:
        return fill(literal, self._values) if type(literal) is str and "{today" in literal else literal

    def _compare(self, operator: str, left: Any, right: Any) -> bool | None:
        kinds = _kinds(left, right)
        if operator in ("eq", "ne"):
            if kinds == {float, str} and (_is_number_as_text(left) or _is_number_as_text(right)):
                self._unlike_sides = (left, right)
        elif kinds not in ({float}, {str}):
            self._unlike_sides = (left, right)
            return None
        return bool(COMPARATORS[operator](left, right))


def _kinds(*sides: Any) -> set[type]:
    return {float if type(side) is int else type(side) for side in sides}


def _is_number_as_text(value: Any) -> bool:
    return type(value) is str and bool(_NUMBER.fullmatch(value))


def _comparison_error(left: Any, right: Any) -> UnreadableError:
    text = f"it compares {_shown(left)} with {_shown(right)}"
    if _kinds(left, right) == {float, str}:
        return MistypedError(f"{text}; give the field a type")
    return UnreadableError(text)


def _shown(value: Any) -> str:
    return repr(value[:60]) if type(value) is str else as_text(value)[:60]
