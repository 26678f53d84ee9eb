"""Gives a site another name: its file, and all that is stored."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crawler.config.catalog import ENDINGS, SiteFile, read_site_file
from crawler.config.document import parse
from crawler.config.site import SITE_NAME
from crawler.errors import InputError
from crawler.housekeeping import marks
from crawler.items import Values
from crawler.runs import site_files
from crawler.runs.known_sites import SPIDER
from crawler.runs.records import RUN
from crawler.store import Store


@dataclass
class Renamed:
    items: int
    file: Path | None
    """The site's file as it is called now. None if the sites folder had none to rename."""


def rename_site(store: Store, old: str, new: str, sites_folder: Path) -> Renamed:
    """After a kill neither name can be crawled until the same call has finished the work."""
    command = f"sites rename {old} {new}"
    file = _file_of(old, sites_folder)
    if not marks.is_marked(store, new, command):
        _check(store, old, new, file, sites_folder)
        marks.mark(store, new, command)
    try:
        marks.mark(store, old, command)
    except InputError:
        marks.unmark(store, new)
        raise
    while store.atomically(old, partial(store.rename_some, old, new)):
        pass
    records = [record for record in store.records_of(old) if record.kind != marks.MARK]
    for record in records:
        key = new if record.kind in (site_files.SITE_FILE, SPIDER) else record.key
        content = under_name(record.content, new)
        if record.kind == site_files.SITE_FILE:
            content |= {"name": new, "text": _with_name(content["text"], old, new)}
        store.atomically(new, partial(store.put_record, record.kind, new, key, content))
    for record in records:
        store.atomically(old, partial(store.delete_record, record.kind, old, record.key))
    renamed = _rename_file(file, old, new) if file else None
    marks.unmark(store, old)
    marks.unmark(store, new)
    return Renamed(store.count_items(new), renamed)


def under_name(record: Values, site: str) -> Values:
    """A stored record with `site` for its site's name, also in the names of a run's task queues."""
    renamed = record | ({"site": site} if "site" in record else {})
    for name in ("ledger", "inherits"):
        if isinstance(queue := record.get(name), str) and queue:
            renamed[name] = f"{site}/{queue.rpartition('/')[2]}"
    if "coordination" in record:
        renamed["coordination"] = under_name(record["coordination"], site)
    return renamed


def has_results(store: Store, site: str) -> bool:
    return bool(store.count_items(site) or store.latest_records(RUN, site))


def _check(store: Store, old: str, new: str, file: Path | None, folder: Path) -> None:
    if not SITE_NAME.fullmatch(new) or new.startswith("_"):
        raise InputError(f"'{new}' cannot name a site; use letters, digits, '-', '_' and '.'")
    if old == new:
        raise InputError(f"{old} has that name already")
    pushed = site_files.stored_site_files(store)
    if not (file or old in pushed or has_results(store, old)):
        raise InputError(f"there is no site '{old}' in {folder} or the store")
    if has_results(store, new):
        raise InputError(f"the store has results of '{new}' already; `scrapy sites forget {new}` deletes them")
    if (file or old in pushed) and (new in pushed or _file_of(new, folder) not in (None, file)):
        raise InputError(f"there is a site '{new}' already")
    others = [SiteFile(name, f"store:{name}", text) for name, text in pushed.items()]
    for path in _files(folder):
        with suppress(InputError):
            others.append(read_site_file(path, folder))
    bases = {other.label: str(_top_level(other).get("extends", "")) for other in others if other.name != old}
    heirs = [label for label, base in bases.items() if old == (Path(base).stem if base.endswith(ENDINGS) else base)]
    if heirs and (old in pushed or (file and file.stem == old)):
        raise InputError(
            f"{', '.join(heirs)} extends {old}; rename the file and mend `extends` by hand, then run this again"
        )


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.glob("[!.]*")) if path.suffix in ENDINGS)


def _file_of(site: str, folder: Path) -> Path | None:
    """The file whose results are stored under that name, or that bears it. A broken one goes by its own."""
    by_key = None
    for path in _files(folder):
        if path.stem == site:
            return path
        with suppress(InputError):
            if _top_level(read_site_file(path, folder)).get("name") == site:
                by_key = by_key or path
    return by_key


def _top_level(file: SiteFile) -> Values:
    with suppress(InputError):
        if isinstance(value := parse(file.text, file.label).value, dict):
            return value
    return {}


def _with_name(text: str, old: str, new: str) -> str:
    return re.sub(rf"""(?m)^(name:\s*)(["']?){re.escape(old)}\2(?=\s|$)""", rf'\1"{new}"', text)


def _rename_file(path: Path, old: str, new: str) -> Path:
    try:
        text = read_site_file(path, path.parent).text
        if (edited := _with_name(text, old, new)) != text:
            draft = path.with_name(f".{path.name}.new")
            draft.write_bytes(edited.encode())
            draft.chmod(path.stat().st_mode)
            draft.replace(path.resolve())
        return path.rename(path.with_stem(new)) if path.stem == old else path
    except OSError as error:
        raise InputError(f"{path} cannot be renamed: {error.strerror}; mend that, and run this again") from None
