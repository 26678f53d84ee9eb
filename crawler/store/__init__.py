"""One small protocol over SQLite and MongoDB. No policy lives here."""

from crawler.errors import InputError
from crawler.secrets import SECRETS
from crawler.store.base import PATIENCE, Store

__all__ = ["Store", "open_store"]


def open_store(url: str, *, create: bool = True, patience: float = PATIENCE) -> Store:
    """Opens `CRAWLER_STORE`. Without `create`, one that does not exist reads as empty and is not made."""
    SECRETS.add_password_in(url)
    if url.startswith("sqlite:///") and url != "sqlite:///":
        from crawler.store.sqlite import SqliteStore

        return SqliteStore(url.removeprefix("sqlite:///"), create, patience)
    if url.startswith(("mongodb://", "mongodb+srv://")):
        from crawler.store.mongo import MongoStore

        return MongoStore(url, create, patience)
    raise InputError(f"CRAWLER_STORE: '{SECRETS.hide(url)}' is neither sqlite:///PATH nor mongodb://HOST/DATABASE")
