"""One small protocol over SQLite and MongoDB. No policy lives here."""

from abc import abstractmethod

from crawler.errors import InputError, StoreError
from crawler.secrets import SECRETS
from crawler.store.base import PATIENCE, Database
from crawler.store.events import EventStore
from crawler.store.pages import PageStore
from crawler.store.records import RecordStore
from crawler.store.tasks import TaskStore

__all__ = ["Store", "open_store"]
SQLITE = "sqlite:///"
UNFINISHED_COPY = "unfinished_copy"
"""The kind of record that a store holds while it is being filled from another."""


class Store(Database, TaskStore, EventStore, PageStore, RecordStore):
    """Tasks are kept by queue, and all else by site."""

    @abstractmethod
    def sites(self) -> list[str]:
        """The names under which there are items or records, sorted. Records of no one site are under ""."""

    @abstractmethod
    def rename_some(self, site: str, new_name: str) -> bool:
        """One short step of giving all but a site's records to a new name. Says whether something may remain."""

    @abstractmethod
    def delete_some(self, site: str) -> bool:
        """One short step of deleting all but a site's records. Says whether something may remain."""


def open_store(url: str, *, create: bool = True, patience: float = PATIENCE) -> Store:
    """Opens `CRAWLER_STORE`, and migrates it if its format is an older one.

    Without `create`, one that does not exist reads as empty and is not made.
    """
    store = connect(url, create, patience)
    for copy in store.records(UNFINISHED_COPY):
        store.close()
        raise StoreError(
            f"the store at {store.address} is an unfinished copy of {copy['source']}; run `scrapy store copy` again"
        )
    return store


def connect(url: str, create: bool = True, patience: float = PATIENCE, setting: str = "CRAWLER_STORE") -> Store:
    """`setting` is what an error calls the URL."""
    SECRETS.add_password_in(url)
    if url.startswith(SQLITE) and url != SQLITE:
        from crawler.store.sqlite import SqliteStore

        return SqliteStore(url.removeprefix(SQLITE), create, patience)
    if url.startswith(("mongodb://", "mongodb+srv://")):
        from crawler.store.mongo import MongoStore

        return MongoStore(url, create, patience)
    raise InputError(f"{setting}: '{SECRETS.hide(url)}' is neither sqlite:///PATH nor mongodb://HOST/DATABASE")
