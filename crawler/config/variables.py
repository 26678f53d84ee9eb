"""Tells which `${VARIABLES}` and written-out values of a site file are secrets, to be hidden in all that is stored."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from crawler.config import credentials
from crawler.config.credentials import Credential, is_sent_as_credential, looks_random, names_a_credential
from crawler.config.document import Path
from crawler.config.site import Site
from crawler.config.template import placeholders
from crawler.secrets import SiteSecrets

_LAST_PARAMETER = re.compile(r"""([\w.-]+)["']?\s*[=:/]\s*["']?\Z""")


def note_variable(secrets: SiteSecrets, name: str, value: str, path: Path, before: str) -> None:
    """`before` is what stands ahead of the variable in the text at `path`."""
    lead = before or f"{path[-1]}="
    parameter = found[1] if (found := _LAST_PARAMETER.search(lead)) else ""
    secrets.variables.add(name, value, lead)
    if _is_place_for_credentials(path) or names_a_credential(name) or names_a_credential(parameter):
        secrets.add_credential(name, value, lead)
    elif "?" in value and (inner := list(credentials.in_text(value))):
        for key, text, _ in inner:  # a whole address, of which only this part is secret
            secrets.add_credential(f"{name}_{key}", text, f"{key}=")
    elif looks_random(value):
        secrets.add_credential(name, value, lead)
    elif _is_header(path):  # it may be a town or a language, which pages show too
        secrets.add_credential(name, value, lead, may_be_a_word=True)


def note_written_out(secrets: SiteSecrets, document: Any) -> None:
    """Registers the credentials that the site file's requests carry, with or without a variable."""
    found = dict.fromkeys(each for each in _credentials_in(document, ()) if "{" not in each.value)
    values_by_name = Counter(each.name for each in found)
    for name, value, is_sure in found:
        if value in secrets:
            continue
        if is_sure:
            secrets.add_credential(name, value, f"{name}=", may_be_a_word=value.isalpha())
        elif looks_random(value) and values_by_name[name] == 1:  # several values would be the ids of pages
            secrets.add_credential(name, value, f"{name}=", may_be_a_word=True)


def fields_sent_as_credentials(site: Site) -> frozenset[str]:
    """The helpers that a link puts into a credential's header or parameter, however many pages later."""
    names: set[str] = set()
    for page in site.pages.values():
        for link in (*page.detail, *page.follow, *page.next):
            dumped = link.model_dump(by_alias=True, exclude_defaults=True, warnings=False)
            for credential in _credentials_in(dumped, ()):
                if credential.is_sure:
                    names.update(name for name, _ in placeholders(credential.value))
    return frozenset(name for name in names if name.startswith("_"))


def _credentials_in(value: Any, path: Path) -> Iterator[Credential]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _credentials_in(inner, (*path, key))
    elif isinstance(value, str) and not {"fields", "regex", "scope", "match"} & set(path):
        if _is_header(path):
            yield from credentials.in_header(str(path[-1]), value)
        elif "form" in path or "json" in path:
            yield from credentials.in_field(str(path[-1]), value)
        elif "?" in value:
            yield from credentials.in_text(value)


def _is_header(path: Path) -> bool:
    return path[-2:-1] in (("headers",), ("cookies",))


def _is_place_for_credentials(path: Path) -> bool:
    if _is_header(path):
        return is_sent_as_credential(str(path[-1]))
    is_address = path[0] == "notify" or (path[0] == "announce" and "to" in path)
    return is_address or path[:2] == ("http", "proxies")
