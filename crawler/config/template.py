"""The `{}` and `{name}` placeholders of `format`, `value`, `template`, `form`, `json`, `terms` and `headers`."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

PLACEHOLDER = re.compile(r"""(?<!\$)\{((?:[^{}"':\s][^{}"':]*)?)\}""")


class MissingValueError(Exception):
    """A placeholder's field found nothing, so the text cannot be made."""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def fill(template: str, names: Mapping[str, Any], value: Any = None, url_encoding: str | None = None) -> str:
    """Plain substitution; other braces stay. With `url_encoding`, what lands in the query is escaped."""

    def substitute(match: re.Match[str]) -> str:
        if match[1] not in names and (match[1] or value is None):
            return match[0]
        text = as_text(_look_up(match[1], names, value))
        if url_encoding and "?" in template[: match.start()]:
            return quote(text.encode(url_encoding, "xmlcharrefreplace"), safe="")
        return text

    return PLACEHOLDER.sub(substitute, template)


def fill_json(template: Any, names: Mapping[str, Any], value: Any = None) -> Any:
    """`fill` for every text in a JSON value. Text that is just one placeholder takes its value's type."""
    if isinstance(template, dict):
        return {key: fill_json(inner, names, value) for key, inner in template.items()}
    if isinstance(template, list | tuple):
        return [fill_json(inner, names, value) for inner in template]
    if not isinstance(template, str):
        return template
    whole = PLACEHOLDER.fullmatch(template)
    if whole and (whole[1] in names or (not whole[1] and value is not None)):
        return _look_up(whole[1], names, value)
    return fill(template, names, value)


def _look_up(name: str, names: Mapping[str, Any], value: Any) -> Any:
    found = names[name] if name else value
    if found is None:
        raise MissingValueError(name)
    return found
