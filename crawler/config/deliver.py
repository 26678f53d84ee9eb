"""An entry of `deliver`: a place that is kept up to date with the site's items."""

import binascii
import re
from base64 import b64decode
from typing import Any, Self

import pydantic
from pydantic import model_validator

from crawler.config.types import Model, Text, wrong

WEBHOOK_SCHEMES = ("http", "https")
POSTGRESQL_SCHEMES = ("postgresql", "postgres")
_KEY_PREFIX = "whsec_"
_UNESCAPED_PASSWORD = re.compile(r"://[^/@:\[]*:(?!\d+[/,?])[^@]*[/?#][^@]*@")


class Deliver(Model):
    """A destination. A bare string is its `to`."""

    to: Text = pydantic.Field(min_length=1, repr=False)
    """A webhook's URL, a postgresql:// URL, or a file's path or URL. {site} in it is the site's name."""
    secret: Text | None = pydantic.Field(None, min_length=1, repr=False)
    """Signs a webhook's requests, as Standard Webhooks has it."""
    table: Text | None = pydantic.Field(None, min_length=1)
    """The PostgreSQL table, which sites may share. Default: the site's name."""
    options: dict[str, Any] = pydantic.Field({}, repr=False)
    """For a kind of destination of your own, or a feed storage."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"to": value} if isinstance(value, str) else value

    @property
    def scheme(self) -> str:
        """Empty for a path. A driver's name, as in `postgresql+psycopg`, is left out."""
        found = re.match(r"([a-z][a-z0-9.-]+)(\+\w+)?://", self.to, re.I)
        return found[1].lower() if found else ""

    @property
    def signing_key(self) -> bytes | None:
        if self.secret is None:
            return None
        if not self.secret.startswith(_KEY_PREFIX):
            return self.secret.encode()
        encoded = self.secret.removeprefix(_KEY_PREFIX)
        return b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if _UNESCAPED_PASSWORD.search(self.to):
            raise wrong("percent-encode the '/', '?' or '#' in its password", "to")
        if self.secret and self.scheme in POSTGRESQL_SCHEMES:
            raise wrong("only goes with a webhook", "secret")
        if self.table and self.scheme in WEBHOOK_SCHEMES:
            raise wrong("only goes with PostgreSQL", "table")
        try:
            _ = self.signing_key
        except (binascii.Error, ValueError):
            raise wrong(f"what follows {_KEY_PREFIX} is not base64", "secret") from None
        return self
