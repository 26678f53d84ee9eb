"""Writes the pages of this folder from the code's own descriptions. Run it with `make docs`."""

import argparse
import ast
import inspect
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from scrapy.commands import ScrapyCommand
from scrapy.settings import Settings

from crawler import settings
from crawler.config.schema import key_descriptions
from crawler.config.site import Site
from crawler.config.types import Model
from crawler.overview import own_commands
from crawler.runs.findings import Cause, Code

FOLDER = Path(__file__).parent
_NOTICE = "<!-- Written by `make docs` from the code. Edit the description there. -->"
_DURATIONS = {"d": 86_400, "m": 60}
_SIZES = {" GB": 1024**3, " MB": 1024**2}
_CAUSES = {
    Cause.OUTAGE: ("Outages", "The timetable [tries these again](../operations.md#retries)."),
    Cause.REDESIGN: ("Redesigns", "The next run looks for a [mend](../mending.md)."),
    Cause.DATA: ("What the site says", "The site itself says something unusual."),
    Cause.SETUP: ("Your site file, spider or machine", "These need you."),
}


def site_keys() -> Iterator[str]:
    yield "# Site file keys"
    yield (
        "Every key of a site file. [Site files](../site-files.md) explains them with examples. Where a key takes a "
        "list, one entry may stand alone. A duration is seconds, or is written like `30s`, `10m`, `12h`, `7d` or `2w`. "
        "A size is bytes, or is written like `500 KB` or `32 MB`."
    )
    models = site_models()
    for model in models:
        bases = [base for base in model.__bases__ if base in models]
        inherited = {name for base in bases for name in base.model_fields}
        own = [name for name in model.model_fields if name not in inherited or name in inspect.get_annotations(model)]
        yield f"## {model.__name__}"
        yield inspect.cleandoc(model.__doc__ or "")
        if bases:
            yield f"It has all keys of {' and '.join(map(_link, bases))}, and these:"
        descriptions = key_descriptions(model)
        rows = [_key_row(name, model.model_fields[name], descriptions.get(name, "")) for name in own]
        yield _table(("key", "default", "meaning"), rows)


def site_models() -> list[type[Model]]:
    """Each mapping that a site file can hold, after the one that first names it."""
    found: list[type[Model]] = []

    def add(model: type[Model]) -> None:
        if model not in found:
            model.model_rebuild()
            found.append(model)
            named = [kind for field in model.model_fields.values() for kind in _models_in(field)]
            bases = [base for base in model.__bases__ if base is not Model and base.__doc__]
            for other in bases + named:
                add(other)

    add(Site)
    return found


def _key_row(name: str, field: FieldInfo, meaning: str) -> tuple[str, str, str]:
    literals = [kind for kind in _types_in(field.annotation) if get_origin(kind) is Literal]
    words = [f"`{word}`" for literal in literals for word in get_args(literal)]
    if len(words) > 1:
        meaning += f" One of {', '.join(words)}."
    for nested in _models_in(field):
        meaning += f" See {_link(nested)}."
    return f"`{field.alias or name}`", _default(field), meaning


def _types_in(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in get_args(annotation):
        yield from _types_in(inner)


def _models_in(field: FieldInfo) -> list[type[Model]]:
    return [kind for kind in _types_in(field.annotation) if Model in getattr(kind, "__mro__", ())]


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if isinstance(value, bool):
        return f"`{value}`".lower()
    if isinstance(value, int | float):
        units = _DURATIONS if isinstance(value, float) else _SIZES
        whole = [f"{value / size:g}{unit}" for unit, size in units.items() if value and value % size == 0]
        return f"`{whole[0] if whole else value}`"
    return f"`{value}`" if value and isinstance(value, str) else ""


def _link(model: type[Model]) -> str:
    return f"[{model.__name__}](#{model.__name__.lower()})"


def _options(command: ScrapyCommand) -> Iterator[tuple[str, str]]:
    """Its own, without those that all of Scrapy's commands have."""
    command.settings = Settings()
    parser = argparse.ArgumentParser(conflict_handler="resolve")
    ScrapyCommand.add_options(command, parser)
    shared = {action.dest for action in parser._actions}
    command.add_options(parser)
    for action in parser._actions:  # format_help differs between Python's versions
        if action.dest not in shared:
            value = "" if action.nargs == 0 else f" {action.metavar or action.dest.upper()}"
            yield f"`{', '.join(action.option_strings)}{value}`", (action.help or "") % vars(action)


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`sitewright COMMAND -h` prints the same. Every command also takes Scrapy's global options, such as "
        "`-s NAME=VALUE` for a [setting](settings.md), `-L LEVEL` and `--logfile FILE`. Scrapy's own `fetch`, `parse`, "
        "`settings` and `shell` [work too](../spiders.md#scrapys-components-with-a-site-file)."
    )
    for name, command in own_commands().items():
        summary, _, details = inspect.cleandoc(command.__doc__ or "").partition("\n\n")
        yield f"## {name}"
        yield f"{summary}."
        yield f"```text\n{f'sitewright {name} {command.usage}'.strip()}\n```"
        yield re.sub(r"\n(?=-)", " ", details)  # Markdown may take such a line for a list
        if options := list(_options(command)):
            yield _table(("option", "meaning"), options)


def setting_descriptions() -> Iterator[tuple[str, str, str]]:
    """Each setting's name, the comment above it, and the source of its value."""
    source = inspect.getsource(settings)
    lines = source.splitlines()
    for node in ast.parse(source).body:
        if found := re.match(r"CRAWLER_\w+", lines[node.lineno - 1]):
            above = list(takewhile(lambda line: line.startswith("# "), reversed(lines[: node.lineno - 1])))
            comment = " ".join(line.removeprefix("# ") for line in reversed(above))
            yield found[0], comment, ast.unparse(node.value)


def all_settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "These are Scrapy settings, so give them with `-s NAME=VALUE` or in "
        "[a settings module](../extending.md#where-your-code-goes). Scrapy's own settings "
        "[apply as well](../http.md#scrapys-settings). Under Scrapyd, `data` in a default is `~/sitewright/data`."
    )
    for name, comment, value in setting_descriptions():
        default = re.search(r" or f?'(.*)'$", value)
        notes = [f"Default: `{default[1].replace('{_DATA}', 'data')}`."] if default else []
        if "os.environ" in value:
            notes.append("It may also be set as an environment variable.")
        yield f"## {name}"
        yield " ".join([comment, *notes])
    yield "## CRAWLER_TOKEN"
    yield "The [console](../console.md)'s token. It is only an environment variable. Default: one that is made once."


def findings() -> Iterator[str]:
    yield "# Finding codes"
    yield (
        "A finding is one problem of a run, as [Bad days](../health.md) explains. Its code is in `status --json`, "
        "and is what `expect.ignore` takes. Programs should go by the code, since the words may change."
    )
    for cause, (title, introduction) in _CAUSES.items():
        codes = [code for code in Code if code.cause is cause]
        rows = [(f"`{code}`", code.description, code.next_step.format(site="SITE")) for code in codes]
        yield f"## {title}"
        yield introduction
        yield _table(("code", "meaning", "usual next step"), rows)


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [headings, ("---",) * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def pages() -> dict[Path, str]:
    writers = {"site-keys": site_keys, "commands": commands, "settings": all_settings, "findings": findings}
    texts = {name: "\n\n".join(filter(None, [_NOTICE, *write()])) for name, write in writers.items()}
    return {
        FOLDER / f"{name}.md": re.sub(r"\bscrapy(?= [a-z])", "sitewright", text) + "\n" for name, text in texts.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
