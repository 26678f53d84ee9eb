"""A site file, its bases, the environment and `-a` overrides become one Site, or an error with a line."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path as FilePath
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crawler.config.catalog import Catalog, SiteFile, path_from, read_site_file
from crawler.config.document import Document, Path, parse
from crawler.config.http import proxy_url, with_token_slots
from crawler.config.references import broken_references, each_series
from crawler.config.site import Site
from crawler.config.types import suggestion
from crawler.config.variables import note_variable, note_written_out
from crawler.errors import InputError
from crawler.items import digest
from crawler.secrets import SECRETS, SiteSecrets

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_START_SOURCES = ("url", "sitemap", "file")
_NOT_SET = "the environment variable {} is not set"
_MAX_BASES = 20
_EXPECTED = {
    "dict_type": "expected keys and values",
    "model_type": "expected keys and values",
    "tuple_type": "expected a list",
    "string_type": "expected text; quote a value that starts with [ or {",
    "too_short": "is empty",
}


class MissingBaseError(InputError):
    """The site that `extends` names cannot be found."""


@dataclass(frozen=True)
class LoadedSite:
    site: Site
    file: SiteFile
    document: Document
    hooks: Mapping[str, Callable[..., object]]
    folders: Mapping[str, Traversable]
    """By label, the folder of each file that went into it."""
    unset: tuple[tuple[Path, str], ...] = ()
    """Where it uses an environment variable that is not set, and its name. Only if it was loaded incomplete."""

    def require_variables(self, *keys: str) -> None:
        """Refuses variables that are not set: under these top-level keys, or with none given, anywhere."""
        if unset := [(path, name) for path, name in self.unset if not keys or path[0] in keys]:
            raise _explain(self.document, [(path, _NOT_SET.format(name)) for path, name in unset])

    @property
    def secrets(self) -> SiteSecrets:
        return self.site.secrets

    def input_file(self, name: str, *path: str | int) -> Traversable:
        """A file that the key at `path` names: relative to the site file that says so, or for `-a` to here."""
        place, key = self.document.place(path)
        name = os.path.expanduser(name)
        folder = None if os.path.isabs(name) else self.folders.get(place.rpartition(":")[0])
        file = path_from(folder, name) if folder else FilePath(name)
        if not file.is_file():
            raise InputError(f"{place}: {key}: there is no file {file}")
        return file


def load_site(
    source: str | SiteFile,
    catalog: Catalog,
    overrides: Mapping[str, str] | None = None,
    *,
    complete: bool = True,
    environment: Mapping[str, str] = os.environ,
) -> LoadedSite:
    """Loads a site by name, path or text. Unless `complete`, it may lack `start` and its environment variables."""
    file = catalog.find(source) if isinstance(source, str) else source
    folders: dict[str, Traversable] = {}
    document = _with_bases(file, catalog, folders, depth=0)
    for key, text in (overrides or {}).items():
        _override(document, key, text)
    secrets = SiteSecrets()
    unset = list[tuple[Path, str]]()
    value = _interpolate(document.value, (), secrets, unset, environment)
    note_written_out(secrets, value)
    if complete and unset:
        raise _explain(document, [(path, _NOT_SET.format(name)) for path, name in unset])
    try:
        site = Site.model_validate({"name": file.name} | with_token_slots(value))
    except ValidationError as invalid:
        raise _explain(document, map(_problem, invalid.errors())) from None
    site._secrets = secrets
    overridden = {key.partition(".")[0] for key in overrides or ()}
    site._overridden = frozenset(overridden if site.name == file.name else {*overridden, "name"})
    loaded = LoadedSite(site, file, document, {}, folders, tuple(unset))
    _read_each_files(loaded, must_exist=complete)
    problems = list(broken_references(site, lambda: catalog.hooks))
    if complete and not site.start:
        problems.append((("start",), "no start URL; add 'start:' or give -a start=URL"))
    if problems:
        raise _explain(document, problems)
    calls = any(path[-1:] == ("call",) for path in document.places) and bool(catalog.hooks)
    if calls:
        site._hooks_id = digest((catalog.folder / "hooks.py").read_bytes().hex())
        loaded = replace(loaded, hooks=catalog.hooks)
    _note_credentials_of_url_lists(loaded)
    secrets.seal_tokens(catalog.token_key)
    return _with_proxy_files(loaded) if complete else loaded


def _note_credentials_of_url_lists(loaded: LoadedSite) -> None:
    """A key that a list's URLs carry shows in the first of them. A list that is missing is reported elsewhere."""
    for index, start in enumerate(loaded.site.start):
        if not start.file:
            continue
        with suppress(InputError, OSError), loaded.input_file(start.file, "start", index, "file").open("rb") as file:
            head = file.read(8192) + file.readline(8192)
            queries = re.findall(r'\?[^\s,"]+', head.decode(errors="replace"))
            note_written_out(loaded.secrets, {"start": queries[:10]})


def with_pages(loaded: LoadedSite, pages: Mapping[str, Any]) -> LoadedSite:
    """The site with other `pages`, given as a site file has them. Raises InputError."""
    document = Document(loaded.document.value | {"pages": pages}, loaded.document.places)
    filled = _interpolate(pages, ("pages",), loaded.secrets, [], os.environ)
    value = with_token_slots(document.value | {"pages": filled})
    try:
        validated = Site.model_validate({"pages": value["pages"]})
    except ValidationError as invalid:
        raise _explain(document, map(_problem, invalid.errors())) from None
    site = loaded.site.model_copy(update={"pages": validated.pages})
    changed = replace(loaded, site=site, document=document)
    _read_each_files(changed, must_exist=False)
    if problems := list(broken_references(site, lambda: loaded.hooks)):
        raise _explain(document, problems)
    return changed


def _read_each_files(loaded: LoadedSite, *, must_exist: bool) -> None:
    for path, _, series in each_series(loaded.site):
        if series.file is None:
            continue
        try:
            file = loaded.input_file(series.file, *path, "file")
        except InputError:
            if must_exist:
                raise
        else:
            series.read_file(file)


def proxies_in_file(file: Traversable) -> list[str]:
    """One a line, with `#` for comments. Raises InputError."""
    proxies = []
    for number, line in enumerate(read_site_file(file, file).text.splitlines(), 1):
        try:
            if line.strip() and not line.lstrip().startswith("#"):
                proxies.append(proxy_url(line.strip()))
        except ValueError as error:
            raise InputError(f"{file}:{number}: {error}") from None
    if not proxies:  # going direct instead would be a leak
        raise InputError(f"{file}:1: there is no proxy in this file")
    return proxies


def _with_proxy_files(loaded: LoadedSite) -> LoadedSite:
    """Puts the proxies of `{file: PATH}` in its place."""
    http = loaded.site.http
    proxies = []
    for index, entry in enumerate(http.proxies):
        if isinstance(entry, str):
            proxies.append(entry)
            continue
        proxies += proxies_in_file(loaded.input_file(entry.file, "http", "proxies", index, "file"))
    for proxy in proxies:
        loaded.secrets.add_password_in(proxy)
    return replace(
        loaded, site=loaded.site.model_copy(update={"http": http.model_copy(update={"proxies": tuple(proxies)})})
    )


def _with_bases(file: SiteFile, catalog: Catalog, folders: dict[str, Traversable], depth: int) -> Document:
    document = parse(file.text, file.label)
    if not isinstance(document.value, dict):
        raise InputError(f"{file.label}:1: a site file is keys and values, beginning with 'start:' and 'pages:'")
    folders[file.label] = file.folder or catalog.folder
    if (reference := document.value.get("extends")) is None:
        return document
    if depth >= _MAX_BASES:
        raise _explain(document, [(("extends",), "these files extend each other in a circle")])
    try:
        base_file = catalog.find(str(reference), beside=file)
    except InputError as error:
        raise MissingBaseError(str(_explain(document, [(("extends",), str(error))]))) from None
    base = _with_bases(base_file, catalog, folders, depth + 1)
    base.value.pop("name", None)
    if isinstance(start := document.value.get("start"), dict) and start.keys() & _START_SOURCES:
        base.value.pop("start", None)
    base.overlay(document)
    return base


def _override(document: Document, key: str, text: str) -> None:
    place = f"-a {key}"
    # A bare value is taken whole: YAML would cut `div #id` and `a: b`.
    is_yaml = text.startswith(("[", "{", '"', "'")) or not re.search(r"^[#*&!%@`|>-]|\s#|:\s|:$", text)
    given = parse(text, place) if is_yaml else Document(text, {(): place})
    parts = key.split(".")
    path: Path = ()
    holder: Any = document.value
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if isinstance(holder, list) and not (part.isdigit() and int(part) < len(holder)):
            raise InputError(f"{place}: '{'.'.join(map(str, path))}' is a list; give an index below {len(holder)}")
        index: Any = int(part) if isinstance(holder, list) else part
        path = (*path, index)
        document.places.setdefault(path, place)
        old = holder[index] if isinstance(holder, list) else holder.get(index)
        if following is None:
            holder[index] = given.value
        else:
            holder[index] = _long_form(old, path, following)
            holder = holder[index]
    if given.value is None and isinstance(holder, dict) and old is not None:
        del holder[index]
    document.places.update({(*path, *inner): place for inner in given.places})


def _long_form(value: Any, path: Path, key: str) -> Any:
    """A value as a mapping in which `-a` can set `key`."""
    in_start = [part for part in path if isinstance(part, str)] == ["start"]
    if in_start and key in _START_SOURCES:
        return {k: v for k, v in value.items() if k not in _START_SOURCES} if isinstance(value, dict) else {}
    if isinstance(value, dict | list):
        return value
    if not isinstance(value, str) or path[0] not in ("start", "pages"):
        return {}
    if value in ("auto", "all"):
        return {value: True}
    return {"url" if in_start else "css": value}


def with_variables(keys: Mapping[str, Any], secrets: SiteSecrets, spider: str) -> dict[str, Any]:
    """The site keys that a spider has as attributes, with each `${VARIABLE}` filled in. Raises InputError."""
    unset: list[tuple[Path, str]] = []
    filled: dict[str, Any] = _interpolate(dict(keys), (), secrets, unset, os.environ)
    if unset:
        path, name = unset[0]
        raise InputError(f"the spider {spider}: {path[0]}: {_NOT_SET.format(name)}")
    return filled


def _interpolate(
    value: Any, path: Path, secrets: SiteSecrets, unset: list[tuple[Path, str]], environment: Mapping[str, str]
) -> Any:
    def substitute(match: re.Match[str]) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if name in environment:
            before = os.path.expandvars(match.string[: match.start()])
            note_variable(secrets, name, environment[name], path, before)
            return environment[name]
        unset.append((path, name))
        return "1"  # passes as text, number, switch and host alike

    if isinstance(value, dict):
        return {key: _interpolate(inner, (*path, key), secrets, unset, environment) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_interpolate(inner, (*path, index), secrets, unset, environment) for index, inner in enumerate(value)]
    if isinstance(value, str):
        value = _VARIABLE.sub(substitute, value)
        secrets.add_password_in(value if "://" in value or "proxies" not in path else f"http://{value}")
        if path[:2] == ("login", "form") and re.search(r"pass|pw|secret|token|pin", str(path[-1]), re.I):
            secrets.add_password(value, f"{path[-1]}=")
    return value


def _problem(error: ErrorDetails) -> tuple[Path, str]:
    context = error.get("ctx", {})
    path = (*error["loc"], *context.get("path", ()))
    if error["type"] == "literal_error":
        known = re.findall(r"'([^']*)'", context["expected"])
        return path, f"'{error['input']}' is not known; {suggestion(str(error['input']), known)}"
    if error["type"] == "missing":
        return path, f"'{path[-1]}' is missing" if isinstance(path[-1], str) else "needs two values: [old, new]"
    if error["type"] == "site_file":
        return path, error["msg"]
    if error["input"] is None:
        return path, "has no value"
    return path, _EXPECTED.get(error["type"]) or f"{error['input']!r} {error['msg'].removeprefix('Input ')}"


def _explain(document: Document, problems: Iterable[tuple[Path, str]]) -> InputError:
    by_key: dict[tuple[str, str], str] = {}
    for path, message in problems:
        by_key.setdefault(document.place(path), message)
    # A wrong entry also makes its list look empty, which would only confuse.
    keys = [key for _, key in by_key]
    lines = [
        f"{place}: {key + ': ' if key else ''}{message}"
        for (place, key), message in by_key.items()
        if not any(other.startswith((key + ".", key + "[")) for other in keys)
    ]
    return InputError(SECRETS.hide("\n".join(lines)))
