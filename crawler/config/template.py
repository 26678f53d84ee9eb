"""The placeholders of a site file: `{}`, `{name}` and `{name:FORMAT}`. `{{name}}` is plain text in braces."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from crawler.errors import PageError

_FORMAT = r"""[^{}"']*%[^{}"']*|(?:[^{}"'\s]?[<>^=]|[+,_#.\d])[\w,.<>^=+#]*|[bdeEfFgGnosxX]|(?<=\{:)[^{}"']+"""
"""After a name it must look like a format, since scripts and GraphQL write `{page: next}` too."""
_BRACED = rf"""\{{(?P<name>(?:[^{{}}"':\s][^{{}}"':]*)?)(?::(?P<format>{_FORMAT}))?\}}"""
_PLACEHOLDER = re.compile(rf"""\{{(?P<plain>\{{[^{{}}"']*\}})\}}|(?<!\$){_BRACED}""")
_NAME_BEFORE = re.compile(r"[\w)]\s*\Z")


class MissingValueError(Exception):
    """A placeholder's field found nothing, so the text cannot be made."""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def placeholders(template: Any, known: Collection[str] = ()) -> Iterator[tuple[str, str | None]]:
    """The name and format of each, in a text or anywhere in a JSON value."""
    if isinstance(template, str):
        for match in _PLACEHOLDER.finditer(template):
            if not match["plain"] and (match["name"] in known or not _is_the_texts_own(match)):
                yield match["name"], match["format"]
    elif isinstance(template, dict | list | tuple):
        for inner in template.values() if isinstance(template, dict) else template:
            yield from placeholders(inner, known)


def fill(template: str, names: Mapping[str, Any], value: Any = None, url_encoding: str | None = None) -> str:
    """Raises MissingValueError. With `url_encoding`, what lands in the query is escaped."""

    def substitute(match: re.Match[str]) -> str:
        name = match["name"]
        if match["plain"]:
            return match["plain"]
        if (
            (name.partition(".")[0] not in names and name not in names and _is_the_texts_own(match))
            if name
            else value is None
        ):
            return match[0]
        found = _look_up(name, names, value)
        text = formatted(found, spec, names.get("_timezone")) if (spec := match["format"]) else as_text(found)
        if url_encoding and "?" in template[: match.start()]:
            return quote(text.encode(url_encoding, "xmlcharrefreplace"), safe="")
        return text

    return _PLACEHOLDER.sub(substitute, template)


def fill_json(template: Any, names: Mapping[str, Any], value: Any = None) -> Any:
    """`fill` for every text in a JSON value. Text that is just one placeholder takes its value's type."""
    if isinstance(template, dict):
        return {key: fill_json(inner, names, value) for key, inner in template.items()}
    if isinstance(template, list | tuple):
        return [fill_json(inner, names, value) for inner in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    if whole and not (whole["plain"] or whole["format"]) and (whole["name"] or value is not None):
        return _look_up(whole["name"], names, value)
    return fill(template, names, value)


def formatted(value: Any, spec: str, timezone: str | None = None) -> str:
    """A date by `strftime` in the site's time zone, and anything else by `format`. Digits are a number."""
    if value == "":
        return ""
    try:
        if re.search(r"%-?[A-Za-z]", spec):
            moment = datetime.fromisoformat(value)
            zone = ZoneInfo(timezone) if timezone else UTC
            moment = moment.astimezone(zone) if moment.tzinfo is UTC else moment
            seconds = int(moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
            return moment.strftime(spec.replace("%s", str(seconds)))  # the platform's %s is in the machine's zone
        if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?", value) and not spec.endswith("s"):
            value = float(value) if "." in value else int(value)
        elif isinstance(value, str) and spec[0] == "0":
            return format(value, f"0>{spec[1:]}")
        return format(value, spec)
    except (ValueError, TypeError):
        needs = "a date" if "%" in spec else "a number"
        raise PageError(f"the format '{spec}' needs {needs}, and got {as_text(value)[:80]!r}") from None


def _is_the_texts_own(match: re.Match[str]) -> bool:
    """Such as GraphQL's `query {shop {id}}`, or a script's `{page:1}`. A known name there is still a placeholder."""
    name = match["name"]
    spec = match["format"]
    if not name or name == "today" or name.endswith(".end"):
        return False
    if spec:
        return not re.match(r"0\d|\.\d|.*%[A-Za-z]", spec) or not re.fullmatch(r"[\w -]+", name)
    before = match.string[: match.start()]
    if before.count('"') % 2:  # inside a string of JSON, only that string's braces count
        before = before.rpartition('"')[2]
    return before.count("{") > before.count("}") and bool(_NAME_BEFORE.search(before))


def _look_up(name: str, names: Mapping[str, Any], value: Any) -> Any:
    found = names.get(name) if name else value
    if name not in names and (name == "today" or name.endswith(".end")):
        # They are kept as helpers, so that no item stores them.
        found = names.get(f"_{name}", datetime.now(UTC).date().isoformat() if name == "today" else None)
    holder, _, column = name.partition(".")
    if found is None and isinstance(row := names.get(holder), dict):
        found = row.get(column)
    if found is None:
        raise MissingValueError(name)
    return found
