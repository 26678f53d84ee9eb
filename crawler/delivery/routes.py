"""A site's destinations: those of its `deliver`, and of `CRAWLER_DELIVER`. Nothing else ever names one."""

import inspect
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from pydantic import ValidationError
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawler.config.deliver import POSTGRESQL_SCHEMES, WEBHOOK_SCHEMES, Deliver
from crawler.config.document import parse
from crawler.config.limits import STALL
from crawler.config.variables import names_a_credential
from crawler.delivery.destination import SITE, Destination
from crawler.errors import InputError
from crawler.items import digest, storable
from crawler.secrets import SECRETS

SETTING = "CRAWLER_DELIVER"
_BUILT_IN = {
    **dict.fromkeys(WEBHOOK_SCHEMES, "crawler.delivery.webhook.Webhook"),
    **dict.fromkeys(POSTGRESQL_SCHEMES, "crawler.delivery.postgresql.PostgresTable"),
    **dict.fromkeys(("", "file"), "crawler.delivery.files.LocalFile"),
}
_FEED_STORAGE = "crawler.delivery.files.StoredFile"
_YAML = re.compile(r"""\[|\{\s*["']?\w+["']?\s*:""")
_BETWEEN_ADDRESSES = re.compile(r",?\s+|,(?=[\w+]+://|[^,\s]*\{site\})")
_URL = re.compile(r"(?P<scheme>[^:]*://)(?:(?P<user>[^/?#]*)@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)\??(?P<query>.*)", re.S)


@dataclass(frozen=True)
class Route:
    """One destination of one site."""

    site: str
    id: str
    """Outlasts a change of its credentials."""
    label: str
    entry: Deliver | None = field(default=None, repr=False)
    error: str = ""
    """Why there is no entry."""
    patience: float = STALL
    """Seconds for which the destination may take nothing: the site's `limits.stall`."""

    def open(self, settings: BaseSettings, folder: Path) -> Destination:
        """Raises InputError for a wrong entry. It does not connect."""
        if self.entry is None:
            raise InputError(self.error)
        kinds = _BUILT_IN | settings.getdict("CRAWLER_DESTINATIONS")
        storages = [scheme for scheme, storage in settings.getwithbase("FEED_STORAGES").items() if storage]
        kinds = dict.fromkeys(set(storages) - {"stdout"}, _FEED_STORAGE) | kinds
        if not kinds.get(self.entry.scheme):
            known = ", ".join(f"{scheme}://" for scheme in sorted(kinds) if scheme and kinds[scheme])
            expected = f"expected a path, one of {known}, or a scheme in CRAWLER_DESTINATIONS"
            raise InputError(f"{self.entry.scheme}:// is no kind of destination; {expected}")
        return _load_kind(kinds[self.entry.scheme])(self.entry, self.site, settings, folder)


def _load_kind(path: str | type) -> type[Destination]:
    try:
        kind = load_object(path)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be imported: {error}") from None
    if not (isinstance(kind, type) and issubclass(kind, Destination)):
        raise InputError(f"{path} is no subclass of crawler.delivery.Destination")
    if kind.send is Destination.send and kind.catch_up is Destination.catch_up:
        raise InputError(f"{path} has no method `send`")
    # Such a `send` would return before it had sent anything, and its events would count as delivered.
    send = inspect.unwrap(kind.send)
    if inspect.iscoroutinefunction(send) or inspect.isgeneratorfunction(send) or inspect.isasyncgenfunction(send):
        raise InputError(f"{path}: `send` must be a plain method; it has a thread of its own, and may call asyncio.run")
    return kind


def routes_of(site: str, entries: Iterable[Deliver], settings: BaseSettings, patience: float = STALL) -> list[Route]:
    """A wrong `CRAWLER_DELIVER` is a route that fails, so the crawl goes on and its site needs attention."""
    routes = [_route(site, entry) for entry in entries]
    try:
        routes += [_route(site, entry) for entry in _for_every_site(settings.get(SETTING))]
    except InputError as error:
        routes.append(Route(site, SETTING, SETTING, error=str(error)))
    return list({route.id: replace(route, patience=patience) for route in reversed(routes)}.values())[::-1]


def _for_every_site(value: Any) -> list[Deliver]:
    if isinstance(value, str):
        value = _from_text(value.strip())
    try:
        entries = [
            Deliver.model_validate(one) for one in (value if isinstance(value, list | tuple) else [value]) if one
        ]
    except ValidationError as invalid:
        error = invalid.errors()[0]
        path = (*error["loc"], *error.get("ctx", {}).get("path", ()))
        raise InputError(": ".join([*map(str, path), error["msg"]])) from None
    if any(not entry.scheme and SITE not in entry.to for entry in entries):
        raise InputError(f"a file for every site needs {SITE} in its name")
    return entries


def _from_text(text: str) -> Any:
    if not _YAML.match(text):
        return _BETWEEN_ADDRESSES.split(text)
    try:
        return parse(text, SETTING).value
    except InputError:  # whose text may quote a credential
        raise InputError("it begins like YAML or JSON, but is neither") from None


def _route(site: str, entry: Deliver) -> Route:
    """Also makes the entry's credentials known, so that no log or message shows them."""
    parameters = dict(entry.options)
    address = label = entry.to
    if entry.scheme and (url := _URL.fullmatch(entry.to)):
        parameters |= parse_qsl(url["query"])
        address = url["scheme"] + url["host"] + url["path"]
        # A webhook's path is often its only credential.
        label = url["scheme"] + url["host"] if entry.scheme in WEBHOOK_SCHEMES else address
    SECRETS.add_password_in(entry.to)
    SECRETS.add("secret", entry.secret or "")
    for name in list(filter(names_a_credential, parameters)):
        SECRETS.add("credential", str(parameters.pop(name)), f"{name}=")
    label += f", table {entry.table}" if entry.table else ""
    label = SECRETS.hide(label.replace(SITE, site))
    return Route(site, digest(address, entry.table, storable(parameters)), label, entry)
