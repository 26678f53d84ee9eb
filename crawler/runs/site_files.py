"""Site files that are kept in the store, and the names under which results are."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from scrapy.settings import BaseSettings

from crawler.config.catalog import ENDINGS, Catalog, read_site_file
from crawler.errors import InputError
from crawler.store import Store, open_store
from crawler.store.base import PATIENCE
from crawler.store.token_key import token_key

SITE_FILE = "site_file"


def stored_site_files(store: Store) -> dict[str, str]:
    return {record["name"]: record["text"] for record in store.records(SITE_FILE)}


def push(store: Store, paths: Sequence[Path], sites_folder: str) -> list[str]:
    """Stores site files, if all are sound as another machine will see them: with their bases from the store."""
    from crawler.config.document import parse
    from crawler.config.load import MissingBaseError, load_site

    files = [read_site_file(path, path.parent) for path in paths]
    texts = stored_site_files(store) | {file.name: file.text for file in files}
    catalog = Catalog(sites_folder, lambda: texts, with_site_files=False)
    for file in files:
        if not file.name.startswith("_"):
            try:
                load_site(replace(file, folder=None), catalog, complete=False)
            except MissingBaseError as error:
                raise InputError(f"{error}\nA pushed site's base must be pushed too.") from None
        else:  # a base may be a mere part of a site
            parse(file.text, file.label)
    for file in files:
        put(store, file.name, file.text)
    return [file.name for file in files]


def put(store: Store, name: str, text: str) -> None:
    store.put_record(SITE_FILE, name, name, {"name": name, "text": text})


def pull(store: Store, name: str) -> str:
    texts = stored_site_files(store)
    if name not in texts:
        raise InputError(f"the store has no site '{name}'; it has: {', '.join(sorted(texts)) or 'none'}")
    return texts[name]


def remove(store: Store, name: str) -> None:
    pull(store, name)
    store.delete_record(SITE_FILE, name, name)


def catalog_of(settings: BaseSettings, patience: float = PATIENCE) -> Catalog:
    def read_stored() -> dict[str, str]:
        with open_store(settings["CRAWLER_STORE"], create=False, patience=patience) as store:
            return stored_site_files(store)

    return catalog_with(settings, read_stored)


def catalog_with(settings: BaseSettings, read_stored: Callable[[], dict[str, str]]) -> Catalog:
    with_hooks = "hooks" not in settings.getlist("CRAWLER_NOT_IMPORTED")
    key = partial(token_key, settings["CRAWLER_STORE"])
    return Catalog(settings["CRAWLER_SITES"], read_stored, with_hooks=with_hooks, token_key=key)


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
