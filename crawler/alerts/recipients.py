"""Who hears of a site."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import ValidationError
from scrapy.settings import BaseSettings

from crawler.config.announce import Announce
from crawler.config.catalog import Catalog
from crawler.config.document import parse
from crawler.errors import InputError
from crawler.items import digest
from crawler.runs.known_sites import KnownSite
from crawler.runs.messages import Message
from crawler.secrets import SECRETS

_NOTIFY_KEYS = re.compile(r"^(?:notify|extends)\s*:.*(?:\n(?:[ \t#-].*|(?=\r?\n)\r?))*", re.M)
_MOST_BASES = 20


@dataclass(frozen=True)
class Recipients:
    notify: tuple[str, ...] = ()
    rules: dict[str, Announce] = field(default_factory=dict)
    """By an id that outlasts a change of `to`, or of their order."""
    waits_for_digest: bool = False
    has_all_rules: bool = True
    """False for a site that does not load, whose announcements wait until it does."""

    @classmethod
    def of(cls, settings: BaseSettings, notify: Any = (), announce: Any = ()) -> Self:
        """Takes `notify` and `announce` from a site, or as a spider's attributes hold them."""
        for_all = re.split(r"[\s,]+(?=\w+://)", settings.get("CRAWLER_NOTIFY", "").strip())
        addresses = tuple(dict.fromkeys(filter(None, map(str, [*_listed(notify), *for_all]))))
        rules: dict[str, Announce] = {}
        for rule in _validated(announce):
            name = digest(rule.when, rule.where)
            while name in rules:
                name = digest(name)
            rules[name] = rule
        for address in (*addresses, *(address for rule in rules.values() for address in rule.to)):
            SECRETS.add_password_in(address)
        return cls(addresses, rules, settings.getbool("CRAWLER_DIGEST"))

    @classmethod
    def of_broken(cls, settings: BaseSettings, notify: Any = ()) -> Self:
        return replace(cls.of(settings, notify), has_all_rules=False)

    def __bool__(self) -> bool:
        return bool(self.notify or any(rule.to for rule in self.rules.values()))

    def addresses_for(self, message: Message) -> tuple[str, ...]:
        """Today's, so that a message that waits goes to an address that was mended."""
        if message.rule and not self.has_all_rules:
            return ()
        rule = self.rules.get(message.rule)
        return rule.to if rule and rule.to else self.notify


def address_id(address: str) -> str:
    """Short, and without a password, so that the store gives away no credential."""
    return digest(re.sub(r":[^/:@\s]+@|pass(?:word)?=[^&]*", "", address))[:8]


def notify_of(site: KnownSite, catalog: Catalog, spiders: Mapping[str, Any]) -> list[str]:
    """The `notify` of a site that does not load. Its file need not even be YAML throughout."""
    if site.is_spider:
        return _filled_in(getattr(spiders.get(site.reference), "notify", ()))
    with suppress(InputError):
        file = catalog.find(site.reference)
        for _ in range(_MOST_BASES):
            keys = parse("\n".join(_NOTIFY_KEYS.findall(file.text)) or "{}", file.label).value or {}
            if keys.get("notify") or not keys.get("extends"):
                return _filled_in(keys.get("notify"))
            file = catalog.find(str(keys["extends"]), beside=file)
    return []


def _filled_in(notify: Any) -> list[str]:
    """Without the addresses that lack a variable."""
    addresses = [os.path.expandvars(str(address)) for address in _listed(notify)]
    return [address for address in addresses if "${" not in address]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _validated(announce: Any) -> list[Announce]:
    try:
        return [rule if isinstance(rule, Announce) else Announce.model_validate(rule) for rule in _listed(announce)]
    except ValidationError as invalid:
        error = invalid.errors()[0]
        path = (*error["loc"], *error.get("ctx", {}).get("path", ()))
        raise InputError(f"announce: {'.'.join(map(str, path))}: {error['msg']}") from None
