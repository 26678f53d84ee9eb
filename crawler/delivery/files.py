"""Keeps a file equal to the site's whole export: on disk, or in one of Scrapy's feed storages."""

import asyncio
import inspect
import os
import shutil
import tempfile
from typing import Any

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import Settings
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import Deferred
from w3lib.url import file_uri_to_path

from crawler.delivery.backlog import Backlog
from crawler.delivery.destination import SITE, DeliveryError, Destination
from crawler.errors import InputError
from crawler.export.columns import declared_columns
from crawler.export.formats import FORMATS, parse_output, writer_for
from crawler.export.job import START, export, file_names
from crawler.export.selection import Selection
from crawler.export.whole_files import remove_drafts
from crawler.items import digest
from crawler.runs.deliveries import cursors_of

UPLOAD_TIMEOUT = 60
"""Scrapy's setting of this name waits for ever by default."""


class _File(Destination):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        if self.entry.secret or self.entry.table:
            raise InputError("a file takes neither 'secret' nor 'table'")
        if START in self.entry.to:
            raise InputError(f"a delivered file holds the whole export, so its name cannot have {START}")
        scheme, separator, rest = self.entry.to.rpartition("://")
        try:
            path, self.format_name = parse_output(rest)
        except InputError:
            path = self.format_name = ""
        if self.format_name not in FORMATS or path == "-":
            endings = ", ".join(f".{name}" for name in FORMATS)
            raise InputError(f"expected a URL, or a file whose name ends in one of {endings}")
        writer_for(self.format_name)  # which says what to install
        self.address = scheme + separator + path.replace(SITE, file_names([self.site])[self.site])

    def catch_up(self, backlog: Backlog) -> str:
        store = backlog.store
        self._check_unshared(backlog)
        version = digest(self.site, self.place, declared_columns(store, self.site))
        if backlog.cursor.state.get("version") != version or self.is_missing():
            backlog.restart()
        if backlog.has_events or not backlog.cursor.seq:
            seq = store.last_seq(self.site)
            misfits = self.write(backlog)
            backlog.confirm(seq, {"version": version, "misfits": "; ".join(misfits)})
        return str(backlog.cursor.state["misfits"])

    @property
    def place(self) -> str:
        """Where a file's name leads from here. It is written again if the last delivery went elsewhere."""
        return ""

    def write(self, backlog: Backlog) -> list[str]:
        """Gives the notices of values that did not fit their columns."""
        raise NotImplementedError

    def is_missing(self) -> bool:
        return False

    def export_to(self, path: str, backlog: Backlog) -> list[str]:
        return export(backlog.store, Selection(self.site), path, self.format_name).left_out

    def _check_unshared(self, backlog: Backlog) -> None:
        if SITE in self.entry.to:
            return
        for other in cursors_of(backlog.store):
            if other.is_listed and other.id == backlog.cursor.id and other.site != self.site:
                raise DeliveryError(f"the site {other.site} is delivered to this file too; put {SITE} in its name")


class LocalFile(_File):
    """It is replaced in one step, so a reader never sees a part of it."""

    @property
    def path(self) -> str:
        path = file_uri_to_path(self.address) if self.entry.scheme else self.address
        return os.path.join(self.folder, os.path.expanduser(path))

    @property
    def place(self) -> str:
        return os.path.realpath(self.path)

    def is_missing(self) -> bool:
        return not os.path.exists(self.path)

    def write(self, backlog: Backlog) -> list[str]:
        remove_drafts(self.path)
        return self.export_to(self.path, backlog)


class StoredFile(_File):
    """The storage gets the file once it is whole. Its settings are Scrapy's, such as `AWS_ACCESS_KEY_ID`."""

    def write(self, backlog: Backlog) -> list[str]:
        with tempfile.TemporaryDirectory(dir=self.settings["FEED_TEMPDIR"]) as folder:
            path = os.path.join(folder, "export")
            misfits = self.export_to(path, backlog)
            asyncio.run(self._upload(path))
        return misfits

    async def _upload(self, path: str) -> None:
        """A storage expects a crawler, a spider and a running event loop."""
        settings = Settings(self.settings)
        settings.set("UPLOAD_TIMEOUT", settings["UPLOAD_TIMEOUT"] or UPLOAD_TIMEOUT, priority="cmdline")
        crawler = Crawler(Spider, settings)
        kind = load_object(settings.getwithbase("FEED_STORAGES")[self.entry.scheme])
        options = {"format": self.format_name, **self.entry.options, "mode": "overwrite"}
        try:
            storage = build_from_crawler(kind, crawler, self.address, feed_options=options)
        except NotConfigured as error:
            raise DeliveryError(f"{error}; for S3, install Sitewright's s3 extra") from None
        file = await _result(storage.open(Spider.from_crawler(crawler, self.site)))
        with open(path, "rb") as whole:
            shutil.copyfileobj(whole, file)
        await _result(storage.store(file))


async def _result(outcome: Any) -> Any:
    if isinstance(outcome, Deferred):
        return await outcome.asFuture(asyncio.get_running_loop())
    return await outcome if inspect.isawaitable(outcome) else outcome
