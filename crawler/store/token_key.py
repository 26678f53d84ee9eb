"""A store's random key, which encrypts the tokens of sites that have no secret of their own."""

import os
import secrets
from pathlib import Path

from crawler.errors import StoreError
from crawler.store import SQLITE, connect


def token_key(url: str) -> str:
    """It is made when first asked for. SQLite's is a file beside the store; MongoDB's is in it, for every machine."""
    fresh = secrets.token_urlsafe()
    if url.startswith(SQLITE):
        database = Path(url.removeprefix(SQLITE)).expanduser()
        return _first_line(Path(f"{database}.key"), fresh) if database.exists() else fresh
    from crawler.store.mongo import MongoStore

    with connect(url, create=False) as store:
        assert isinstance(store, MongoStore)
        return store.token_key(fresh)


def _first_line(path: Path, fresh: str) -> str:
    """Processes that find no key at the same moment each append one, and all take the first."""
    try:
        if not (path.exists() and path.stat().st_size):
            with open(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(fresh + "\n")
                file.flush()
                os.fsync(file.fileno())
        return path.read_text().partition("\n")[0]
    except OSError as error:
        raise StoreError(f"the store's key at {path} cannot be used: {error.strerror}") from None
