"""Site files that are kept in the store, and the names under which results are."""

from contextlib import suppress
from pathlib import Path

from scrapy.settings import BaseSettings

from crawler.config.catalog import ENDINGS, Catalog
from crawler.errors import InputError
from crawler.store import Store, open_store
from crawler.store.base import PATIENCE

SITE_FILE = "site_file"


def stored_site_files(store: Store) -> dict[str, str]:
    return {record["name"]: record["text"] for record in store.records(SITE_FILE)}


def catalog_of(settings: BaseSettings, patience: float = PATIENCE) -> Catalog:
    def read_stored() -> dict[str, str]:
        with open_store(settings["CRAWLER_STORE"], create=False, patience=patience) as store:
            return stored_site_files(store)

    return Catalog(settings["CRAWLER_SITES"], read_stored)


def stored_name(reference: str, catalog: Catalog, store: Store) -> str:
    """Results outlive their site file, so the file only needs to exist where the store knows no such name."""
    from crawler.config.document import parse

    name = Path(reference).stem if reference.endswith(ENDINGS) else reference
    try:
        file = catalog.find(reference)
    except InputError:
        if store.records("run", name) or store.count_items(name):
            return name
        raise
    with suppress(InputError):
        value = parse(file.text, file.label).value
        if isinstance(value, dict) and value.get("name") is not None:
            return str(value["name"])
    return file.name
