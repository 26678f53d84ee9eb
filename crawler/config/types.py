"""The scalar types of a site file. Each reads a value as its author meant it, or says what is wrong."""

import json
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from difflib import get_close_matches
from typing import Annotated, Any
from urllib.parse import quote

import jmespath
import regex
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, GetPydanticSchema, model_validator
from pydantic_core import PydanticCustomError

from crawler import urls
from crawler.config import expressions, selectors
from crawler.config.template import placeholders
from crawler.words import counted


def wrong(message: str, *path: str | int) -> PydanticCustomError:
    """An error at `path`, counted from the value that is being checked."""
    return PydanticCustomError("site_file", "{message}", {"message": message, "path": path})


def suggestion(word: str, known: Collection[str]) -> str:
    if close := get_close_matches(word.lower(), known, n=1) or get_close_matches(word, known, n=1):
        return f"did you mean '{close[0]}'?"
    return "expected one of " + ", ".join(known) if known else "there is none to choose from"


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def expand(cls, value: Any) -> Any:
        """The mapping that a short form stands for."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: Any) -> Any:
        value = cls.expand(value)
        if not isinstance(value, dict):
            return value
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in value:
            if key not in known:
                hint = "quote a value that holds a comma" if value[key] is None else suggestion(key, known)
                raise wrong(f"unknown key; {hint}", key)
        return {key: inner for key, inner in value.items() if inner is not None}


def texts_in(value: Any) -> Iterator[str]:
    """Every text in a part of a site file, at any depth, with the keys that the user chose."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Model):
        yield from texts_in([getattr(value, name) for name in type(value).model_fields])
    elif isinstance(value, dict):
        yield from texts_in(list(value.items()))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from texts_in(inner)


def widened(change: Callable[[dict[str, Any]], list[dict[str, Any]]]) -> GetPydanticSchema:
    """Tells the JSON Schema of the short forms that a validator accepts."""
    return GetPydanticSchema(get_pydantic_json_schema=lambda core, handler: {"anyOf": change(handler(core))})


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool | int | float) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _css(text: str) -> str:
    text = selectors.with_plain_spaces(text)
    try:
        if not selectors.is_standard_css(selectors.split_ending(text)[0]):
            selectors.compile_xpath(selectors.css_to_xpath(text))
    except ValueError as error:
        hint = "; write an XPath as {xpath: ...}" if text.startswith(("/", "./", "(")) else ""
        raise wrong(f"'{text}' is not a CSS selector ({error}){hint}") from None
    return text


def _xpath(text: str) -> str:
    try:
        selectors.check_xpath(text)
    except ValueError as error:
        raise wrong(f"'{text}' is not an XPath ({error})") from None
    return text


def _regex(text: str) -> str:
    try:
        regex.compile(text)
    except regex.error as error:
        raise wrong(f"'{text}' is not a regular expression ({error})") from None
    return text


def _jmes(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            jmespath.compile(text)
    except jmespath.exceptions.JMESPathError as error:
        cause = str(error).splitlines()[0].removesuffix(", for expression:").rstrip(":")
        raise wrong(f"'{text}' is not JMESPath ({cause}); numbers go in `backticks`, odd names in \"quotes\"") from None
    for name, given in expressions.calls_in(text):
        if name not in expressions.FUNCTIONS:
            raise wrong(f"JMESPath has no function '{name}'; {suggestion(name, expressions.FUNCTIONS)}")
        wanted = expressions.FUNCTIONS[name]["signature"]
        if given < len(wanted) or (given > len(wanted) and not (wanted and wanted[-1].get("variadic"))):
            raise wrong(f"{name}() takes {counted(len(wanted), 'argument')}, and is given {given}")
    return text


def _url(text: str) -> str:
    if (url := urls.from_user(text)) is None:
        raise wrong(f"'{text}' is not an http or https URL")
    return url


def has_placeholders(url: str) -> bool:
    return any(re.fullmatch(r"[^\W\d][\w .-]*", name) for name, _ in placeholders(url))


def _url_template(text: str) -> str:
    """It is kept as written until its placeholders are filled."""
    if not has_placeholders(text):
        return _url(re.sub(r"\{(\{\w+\})\}", lambda plain: quote(plain[1]), text))
    if not text.startswith("{") and urls.from_user(re.sub(r"\{[^{}]*\}", "1", text)) is None:
        raise wrong(f"'{text}' is not an http or https URL")
    text = text.strip()
    return text if re.match(r"\{[^{}]*\}(?![.-])", text) or "://" in text.partition("?")[0] else f"https://{text}"


def _amount(units: dict[str, int], example: str) -> BeforeValidator:
    def read(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([a-z]*)", value.strip().lower())
        if not found or found[2] not in units:
            raise wrong(f"'{value}' is not understood; write it like {example}")
        return float(found[1]) * units[found[2]]

    return BeforeValidator(read)


_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: 1024**power for power, prefix in enumerate("kmgt", 1) for suffix in ("", "b", "ib")
}
OR_TEXT = widened(lambda schema: [schema, {"type": "string"}])

OneOrMore = (BeforeValidator(_as_list), widened(lambda schema: [schema, schema["items"]]))
Text = Annotated[str, BeforeValidator(_as_text), widened(lambda schema: [schema, {"type": ["number", "boolean"]}])]
Texts = Annotated[tuple[Text, ...], *OneOrMore]
Css = Annotated[Text, AfterValidator(_css)]
XPath = Annotated[Text, AfterValidator(_xpath)]
Regex = Annotated[Text, AfterValidator(_regex)]
Jmes = Annotated[Text, AfterValidator(_jmes)]
Url = Annotated[Text, AfterValidator(_url)]
UrlTemplate = Annotated[Text, AfterValidator(_url_template)]
Seconds = Annotated[float, _amount(_SECONDS, "30s, 12h or 7d"), OR_TEXT]
Bytes = Annotated[int, BeforeValidator(lambda size: int(size) if isinstance(size, float) else size),
                  _amount(_BYTES, "500 KB or 32 MB"), OR_TEXT]  # fmt: skip


def _off_is_none(value: Any) -> Any:
    word = value.lower() if isinstance(value, str) else value
    return None if word in (False, "false", "no", "off") else True if word in ("true", "yes", "on") else value


Switch = (BeforeValidator(_off_is_none), widened(lambda schema: [schema, {"type": "boolean"}]))
