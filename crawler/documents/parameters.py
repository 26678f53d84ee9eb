"""A request's parameters, wherever it has them: in its query, its form or its JSON body."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import parse_qsl

from crawler import urls


@dataclass(frozen=True, slots=True)
class Request:
    """A name is that of a query or form parameter, or a dotted path into JSON, which such a parameter may hold too."""

    url: str
    body: str | None = None

    def parameters(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, text in (*_pairs(self._query), *_pairs(self._form)):
            found[name] = text
            found.update(_leaves(_object(text), f"{name}."))
        found.update(_leaves(_object(self.body)))
        return found

    def get(self, name: str) -> Any:
        return self.parameters().get(name)

    def with_parameter(self, name: str, value: Any, *, prefers_body: bool = False) -> Self:
        """A new one goes into the query, or with `prefers_body` or a dotted name into the body, if there is one."""
        data = _object(self.body)
        is_in_query = _owner(self._query, name) is not None
        is_in_body = _owner(self._form, name) is not None or name in dict(_leaves(data))
        if not (is_in_query or is_in_body):
            is_in_body = (data is not None and (prefers_body or "." in name)) or (prefers_body and bool(self._form))
            is_in_query = not is_in_body
        changed = self
        if is_in_query:
            changed = replace(changed, url=_set_in_query(self.url, name, value))
        if is_in_body and data is not None:
            changed = replace(changed, body=_set_in_json(data, name, value))
        elif is_in_body:
            changed = replace(changed, body=_set_in_query(f"?{self._form}", name, value)[1:])
        return changed

    @property
    def _query(self) -> str:
        return self.url.partition("#")[0].partition("?")[2]

    @property
    def _form(self) -> str:
        return self.body if self.body and re.fullmatch(r"[^\s{\[]\S*", self.body) else ""


def whole_number(value: Any) -> int | None:
    return int(value) if type(value) in (int, str) and re.fullmatch(r"[0-9]{1,12}", str(value)) else None


def _pairs(query: str) -> list[tuple[str, str]]:
    return parse_qsl(query, keep_blank_values=True)


def _object(text: str | None) -> dict[str, Any] | None:
    try:
        return json.loads(text) if text and text.startswith("{") else None
    except (ValueError, RecursionError):
        return None


def _leaves(data: dict[str, Any] | None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in (data or {}).items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _owner(query: str, name: str) -> tuple[str, str] | None:
    """The parameter of that name, or the one whose JSON the name leads into."""
    for key, text in _pairs(query):
        if key == name or (name.startswith(f"{key}.") and _object(text) is not None):
            return key, text
    return None


def _set_in_query(url: str, name: str, value: Any) -> str:
    key, text = _owner(url.partition("#")[0].partition("?")[2], name) or (name, "")
    if key != name:
        value = _set_in_json(_object(text) or {}, name.removeprefix(f"{key}."), value)
    return urls.with_param(url, key, value if isinstance(value, str) else json.dumps(value))


def _set_in_json(data: dict[str, Any], path: str, value: Any) -> str:
    *outer, name = [path] if path in data else path.split(".")
    holder = data
    for key in outer:
        if not isinstance(holder.get(key), dict):
            holder[key] = {}
        holder = holder[key]
    is_number_as_text = type(value) is int and isinstance(holder.get(name), str)
    holder[name] = str(value) if is_number_as_text else value
    return json.dumps(data, separators=(",", ":"))
