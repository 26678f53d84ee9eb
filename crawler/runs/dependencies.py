"""What the reading of a page depends on besides its bytes, derived from the validated site.

Whatever is not known to be harmless counts, so that a new key cannot leave a stale reading behind.
"""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from crawler.config.credentials import is_sent_as_credential, looks_random
from crawler.config.pages import Field, PageType, Selector
from crawler.config.site import Site
from crawler.config.template import placeholders
from crawler.items import digest, storable
from crawler.secrets import Secrets

_CHANGES_NO_PAGE = {
    "http": {"delay", "concurrency", "timeout", "retries", "robots", "verify_tls", "proxies", "ban"}
    | {"max_size", "max_file_size"},
    "login": {"check", "token", "render"},
}
_NOT_FROM_THE_BYTES = {"fetched_at", "published", "last_modified", "expires", "server", "cms", "status"}


def identity(masks: Secrets, *parts: Any) -> str:
    """A digest of configuration that outlasts a change in what `masks` hides, and a later release's new keys."""
    return digest(masks.hide_in(storable(_plain(parts))))


def page_version(site: Site, name: str) -> str:
    """Changes with the page type, the fields that are carried to it, the hooks they call, and how it is asked for."""
    page = site.pages[name]
    carriers = [site.pages[other] for other in site.carriers(name)]
    hooks = [site.hooks_id] if _calls_a_hook([page, *carriers]) else []
    carried = [carrier.fields for carrier in carriers]
    variables = _values_of_variables(site, [start.data for start in site.start])
    extras = [*hooks, *variables, *_how_pages_are_asked_for(site)]
    return identity(site.secrets, site.locale, site.timezone, page, carried, *extras)


def reading_id(site: Site) -> str:
    """Changes with all but `pages` that decides the values which pages give, and with the variables in `pages`."""
    variables = _values_of_variables(site, [site.pages, [start.data for start in site.start]])
    parts = [site.locale, site.timezone, site.http.encoding, site.hooks_id]
    return identity(site.secrets, *parts, *variables, *_how_pages_are_asked_for(site))


def depends_only_on_bytes(page: PageType) -> bool:
    """Whether the same bytes give the same items on any day, whatever the response's headers."""
    if page.leads_on or page.render or _calls_a_hook(page):
        return False
    if any(name == "today" for name, _ in placeholders(_plain(page))):
        return False
    for model in _models_in(page):
        if isinstance(model, Selector) and (model.header or model.builtin in _NOT_FROM_THE_BYTES):
            return False
        # Only a date at the top of an item says whether it was counted from now.
        if isinstance(model, Field) and any(map(_is_date, _models_in(model.fields))):
            return False
    return True


def _values_of_variables(site: Site, part: Any) -> list[str]:
    """Nothing where the part has no variable. Ids are made with variables masked, and so miss a change in one."""
    with_values = identity(site.secrets, part)
    return [with_values] if with_values != identity(site.secrets.variables, part) else []


def _how_pages_are_asked_for(site: Site) -> list[Any]:
    """Nothing where all is at its default. A credential counts by its name alone, since it is rotated."""
    found = []
    for key, harmless in _CHANGES_NO_PAGE.items():
        given = {name: value for name, value in (_plain(getattr(site, key)) or {}).items() if name not in harmless}
        for sent in given.keys() & {"headers", "cookies"}:
            given[sent] = _without_credentials(given[sent])
        if given:
            found.append(given)
    return found


def _without_credentials(pairs: dict[str, str]) -> str:
    """As a digest, so that no mask takes a language or a town in them for a secret."""
    lasting = {
        name: "" if is_sent_as_credential(name) or looks_random(value) else value for name, value in pairs.items()
    }
    return digest(storable(sorted(lasting.items())))


def _calls_a_hook(part: Any) -> bool:
    return any(getattr(model, "call", None) for model in _models_in(part))


def _is_date(model: BaseModel) -> bool:
    return isinstance(model, Field) and "date" in model.type


def _models_in(part: Any) -> Iterator[BaseModel]:
    if isinstance(part, BaseModel):
        yield part
        part = [getattr(part, name) for name in type(part).model_fields]
    if isinstance(part, dict | list | tuple):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _models_in(inner)


def _plain(part: Any) -> Any:
    if isinstance(part, BaseModel):
        return part.model_dump(mode="json", exclude_defaults=True, by_alias=True, warnings=False)
    if isinstance(part, dict):
        return {name: _plain(inner) for name, inner in part.items()}
    return [_plain(inner) for inner in part] if isinstance(part, tuple | list) else part
