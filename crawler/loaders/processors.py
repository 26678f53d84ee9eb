"""The narrow, clean and type stages of a field, as ItemLoader processors."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import regex
from itemloaders.common import wrap_loader_context

from crawler.config.each import Hooks
from crawler.config.pages import Field, Rows, Selector, Step
from crawler.config.site import Site
from crawler.config.template import MissingValueError, as_text, fill
from crawler.documents.formats import CSV, XLSX
from crawler.documents.json_text import Jmes
from crawler.documents.markup import Element, parse_html
from crawler.documents.page import Page
from crawler.errors import PageError, UnreadableError
from crawler.items import Values, storable
from crawler.loaders.number_locale import number_locale

T = TypeVar("T")
REGEX_SECONDS = 2.0
_STANDS_FOR_NOTHING = re.compile(r"\s*(?:[-‐‑‒–—―−]+|#?n[/.] ?a\.?|na)\s*", re.I)
Context = MutableMapping[str, Any]
"""A loader's context. See `new_context`."""
Stage = tuple[str, Callable[..., Any]]
"""A processor, and the key of the site file that asked for it."""


@dataclass(frozen=True)
class Setting:
    """What a field's meaning depends on, outside the field."""

    site: Site
    hooks: Hooks


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Stands for a value that would not convert."""

    text: str
    reason: str

    def __str__(self) -> str:
        return f'"{self.text[:80]}" {self.reason}'


NO_VALUE = Unreadable("", "stands for no value")
"""For a dash or `n/a`. It keeps its place among a field's values, as null, and is no problem of the run."""


def new_context(page: Page, names: Values) -> Context:
    """`names` is for placeholders and `from`. The lists gather what would not convert or parse."""
    return {"page": page, "names": names, "unreadable": [], "unparsed": []}


def run(processor: Callable[..., Iterable[Any]], values: list[Any], page: Page, names: Values) -> list[Any]:
    """Runs an input processor outside a loader."""
    try:
        return list(wrap_loader_context(processor, new_context(page, names))(values))
    except ValueError as error:
        raise own_error(error) from None


def own_error(error: BaseException) -> BaseException:
    """itemloaders wraps a processor's error in ValueErrors that quote all its input."""
    while type(error) is ValueError and error.__cause__:
        error = error.__cause__
    return error


def within_time(pattern: regex.Pattern[str], run: Callable[..., T], *args: Any) -> T:
    try:
        # Letting go of the GIL for a search of a microsecond would cost two switches between threads.
        return run(*args, timeout=REGEX_SECONDS, concurrent=False)
    except TimeoutError:
        raise PageError(f"the regex '{pattern.pattern}' took more than {REGEX_SECONDS:g} s") from None


def regex_test(source: str, flags: int = 0) -> Callable[[str], bool]:
    """A search with the time limit that every regex of a site file has."""
    pattern = regex.compile(source, flags)
    return lambda text: within_time(pattern, pattern.search, text) is not None


def narrow_stages(selector: Selector) -> Iterator[Stage]:
    if selector.regex is not None:
        yield "regex", _matcher(selector.regex)
    if selector.jmes is not None:
        yield "jmes", _json_selector(selector.jmes)


def _matcher(source: str) -> Callable[[Any], list[str]]:
    pattern = regex.compile(source, regex.DOTALL)

    def every_match(value: Any) -> list[str]:
        found = within_time(pattern, pattern.findall, as_text(value))
        return [text for match in found if (text := (match if pattern.groups < 2 else match[0]).strip())]

    return every_match


def _json_selector(path: str) -> Callable[[Any, Context], Any]:
    select = Jmes(path)

    def selected(value: Any, loader_context: Context) -> Any:
        try:
            found = select.pick(value)
        except UnreadableError as error:
            text = storable(value) if type(value) is str else path
            loader_context["unparsed"].append(Unreadable(text, str(error)))
            return None
        if type(found) is list:
            return [entry for entry in found if entry is not None and entry != ""]
        return None if found == "" else found

    return selected


def process_stages(selector: Selector, hooks: Hooks) -> Iterator[Stage]:
    for step in selector.process if isinstance(selector, Rows) else ():
        (name,) = step.model_fields_set
        yield name, _cleaner(step, hooks)


def clean_stages(field: Field, setting: Setting) -> Iterator[Stage]:
    yield from process_stages(field, setting.hooks)
    if field.format is not None:
        yield "format", partial(formatted, field.format, field.type in ("url", "file"))


def _cleaner(step: Step, hooks: Hooks) -> Callable[..., Any]:
    if step.jmes:
        return _json_selector(step.jmes)
    if step.decode:
        return _from_base64 if step.decode == "base64" else _from_url
    if step.encode == "base64":
        return lambda value: b64encode(as_text(value).encode(errors="replace")).decode()
    if step.encode == "url":
        return lambda value: quote(as_text(value), safe="", errors="replace")
    if step.replace:
        old, new = step.replace
        return lambda value: as_text(value).replace(old, new) or None
    if step.sub:
        pattern = regex.compile(step.sub[0], regex.DOTALL)
        replacement = step.sub[1]
        return lambda value: within_time(pattern, pattern.sub, replacement, as_text(value)) or None
    if step.split:
        return lambda value: [text for part in as_text(value).split(step.split) if (text := part.strip())]
    if step.map is not None:
        table = step.map
        return lambda value: table.get(as_text(value), value)
    if step.call:
        return partial(_call_hook, step.call, hooks[step.call])
    if step.lower:
        return lambda value: as_text(value).lower()
    return lambda value: as_text(value).upper() if step.upper else value


def _from_base64(value: Any, loader_context: Context) -> str | None:
    """Of either alphabet, with or without padding and line ends."""
    text = "".join(as_text(value).split()).rstrip("=")
    try:
        return b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True).decode() or None
    except ValueError:
        loader_context["unparsed"].append(Unreadable(storable(text), "is not UTF-8 text in base64"))
        return None


def _from_url(value: Any, loader_context: Context) -> str:
    """A plus stays one, as with JavaScript's decodeURIComponent."""
    try:
        return unquote(as_text(value), errors="strict")
    except UnicodeDecodeError:
        return unquote(as_text(value), loader_context["page"].query_encoding)


def _call_hook(name: str, hook: Callable[[Any], Any], value: Any) -> Any:
    try:
        result = hook(value)
        return storable(list(result) if isinstance(result, Iterator) else result)
    except Exception as error:
        raise PageError(f"hooks.{name}({as_text(value)[:80]!r}) raised {type(error).__name__}: {error}") from error


def formatted(template: str, is_url: bool, value: Any, loader_context: Context) -> str | None:
    try:
        return fill(template, loader_context["names"], value, loader_context["page"].query_encoding if is_url else None)
    except MissingValueError:
        return None


def type_stages(field: Field, setting: Setting) -> Iterator[Stage]:
    if field.type == "bool":
        yield "type", to_bool
    elif field.type == "url":
        yield "type", _to_url
    elif field.type == "file":
        yield "type", _to_file
    elif field.type == "markdown":
        yield "type", _to_markdown
    elif field.type not in ("text", "html"):
        yield "type", _converter(field, setting.site)


def to_bool(value: Any) -> bool:
    return value.strip().lower() not in ("false", "no", "0") if isinstance(value, str) else bool(value)


def _to_url(value: Any, loader_context: Context) -> str | None:
    page: Page = loader_context["page"]
    return None if isinstance(value, dict | list | bool) else page.resolve(as_text(value))


def _to_markdown(value: Any, loader_context: Context) -> str | None:
    from crawler.documents.markdown import markdown_of

    page: Page = loader_context["page"]
    if isinstance(value, Element) and page.is_xml and not value.select_one("*"):
        value = value.text  # a feed holds its HTML as text
    return markdown_of(value if isinstance(value, Element) else parse_html(as_text(value)), page.resolve) or None


def _to_file(value: Any, loader_context: Context) -> Values | None:
    url = _to_url(value, loader_context)
    return None if url is None else pending_file(url.partition("#")[0])


def pending_file(url: str) -> Values:
    return {"url": url, "path": None, "size": None, "sha256": None, "status": "pending"}


def _converter(field: Field, site: Site) -> Callable[[Any, Context], Any]:
    from crawler.values import dates, numbers
    from crawler.values.sheets import with_minus_for_brackets

    convert: Callable[[Any, str | None], Any]
    if field.type in ("date", "datetime"):
        read = dates.to_date if field.type == "date" else dates.to_datetime
        convert = partial(read, timezone=site.timezone, date_format=field.date_format)
    else:
        convert = {"int": numbers.to_int, "float": numbers.to_float, "price": numbers.to_price}[field.type]
    is_date = field.type in ("date", "datetime")

    def converted(value: Any, loader_context: Context) -> Any:
        if value == "":
            return None
        if type(value) is str and _STANDS_FOR_NOTHING.fullmatch(value):
            return NO_VALUE
        page: Page = loader_context["page"]
        locale = (site.locale or page.language) if is_date else number_locale(field, site.locale, page, value)
        try:
            if not is_date and page.format in (CSV, XLSX):
                return convert(with_minus_for_brackets(value), locale)
            return convert(value, locale)
        except UnreadableError as error:
            return Unreadable(storable(as_text(value)), str(error))

    return converted
