"""`where` and `until`: JMESPath tests that tell a row that fails from one that cannot be judged."""

import re
from typing import Any

import jmespath
from jmespath.visitor import TreeInterpreter

from crawler.config.template import as_text, fill
from crawler.errors import UnreadableError
from crawler.items import Values

_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")


class MistypedError(UnreadableError):
    """A test compares text with a number, which no row will pass."""


class _Interpreter(TreeInterpreter):
    """Notes the comparisons that JMESPath answers with a silent null or false."""

    doubt = ""
    is_mistyped = False
    names: Values

    def visit_literal(self, node: Any, value: Any) -> Any:
        text = node["value"]
        return fill(text, self.names) if type(text) is str and "{today" in text else text

    def visit_comparator(self, node: Any, value: Any) -> Any:
        sides = [self.visit(child, value) for child in node["children"]]
        kinds = {float if type(side) is int else type(side) for side in sides}
        is_order = node["value"] not in ("eq", "ne")
        has_digits = any(type(side) is str and _NUMBER.fullmatch(side) for side in sides)
        if kinds not in ({float}, {str}) if is_order else kinds == {float, str} and has_digits:
            self.doubt = "it compares " + " with ".join(
                repr(side[:60]) if type(side) is str else as_text(side)[:60] for side in sides
            )
            self.is_mistyped = str in kinds and float in kinds
            self.doubt += "; give the field a type" if self.is_mistyped else ""
            if is_order:
                return None
        return self.COMPARATOR_FUNC[node["value"]](*sides)


class Condition:
    def __init__(self, expression: str) -> None:
        self.expression = expression
        self._parsed = jmespath.compile(expression).parsed
        self._interpreter = _Interpreter()

    def holds(self, values: Values) -> bool:
        """Raises UnreadableError where it does not hold only because a value is missing or of another type."""
        self._interpreter.doubt, self._interpreter.names = "", values
        try:
            result = self._interpreter.visit(self._parsed, values)
        except jmespath.exceptions.JMESPathTypeError as error:
            raise UnreadableError(f"{error.function_name}() was given {as_text(error.current_value)[:60]}") from None
        except (jmespath.exceptions.JMESPathError, TypeError) as error:
            raise UnreadableError(str(error)[:120]) from None
        if result or (result == 0 and result is not False):  # as JMESPath has it, zero is true
            return True
        if self._interpreter.doubt:
            raise (MistypedError if self._interpreter.is_mistyped else UnreadableError)(self._interpreter.doubt)
        return False
