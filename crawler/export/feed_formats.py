"""Scrapy item exporters for `scrapy crawl -O FILE` that write the same tables as `scrapy export`."""

import csv
import io
import logging
import os
from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from typing import IO, Any, ClassVar, Self

from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter

from crawler.config.load import LoadedSite
from crawler.errors import InputError
from crawler.export.columns import Columns, merged, page_columns
from crawler.export.csv_file import EXCEL_ENCODING, QUOTING, CsvOptions, CsvWriter, guarded
from crawler.export.formats import writer_for
from crawler.export.shapes import Shapes
from crawler.export.table import Spool, Table
from crawler.export.whole_files import WholeFiles, explaining_write_errors
from crawler.items import storable

FAILED_FEEDS = "feedexport/failed_count/table"
"""The stat that counts feeds that could not be written, named like Scrapy's own."""
_BOOKKEEPING = ("_page", "_url")

logger = logging.getLogger(__name__)


class TableFeed(BaseItemExporter):
    """Keeps the items on disk until the crawl ends, when all the columns are known."""

    format_name: ClassVar[str]

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        self._file = file
        name = getattr(file, "name", None)
        self._path = name if isinstance(name, str) and os.path.isfile(name) else None
        self._spool = Spool()
        self._spool_error: OSError | None = None
        self._crawler: Crawler | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **options: Any) -> Self:
        feed = cls(file, **options)
        feed._crawler = crawler
        return feed

    @classmethod
    def check(cls, path: str, *, appends: bool) -> None:
        writer_for(cls.format_name)
        if appends and os.path.isfile(path) and os.path.getsize(path):
            raise InputError(f"{path}: a .{cls.format_name} file cannot be added to; use -O to replace it")

    def export_item(self, item: Any) -> None:
        row = item if type(item) is dict and not self.fields_to_export else dict(self.get_serialized_fields(item))
        try:
            if self._spool_error is None:
                self._spool.add(storable(row))
        except OSError as error:  # Scrapy would log it for each item, and call the feed whole
            self._spool_error = error

    def finish_exporting(self) -> None:
        try:
            with closing(self._spool), explaining_write_errors(self._path or "the feed"):
                if self._spool_error:
                    raise self._spool_error
                self.check(self._path or "", appends=True)
                shapes = Shapes(self._declared())
                self._write(Table(self._columns(shapes), self._spool.batches, shapes))
                self._file.flush()
        except InputError as error:
            if self._crawler is None or self._crawler.stats is None:
                raise
            logger.error("%s", error)
            self._crawler.stats.inc_value(FAILED_FEEDS)

    def _declared(self) -> Columns:
        """What the site file says, unless the feed renames its fields."""
        loaded = getattr(self._crawler and self._crawler.spider, "loaded", None)
        if not isinstance(loaded, LoadedSite) or isinstance(self.fields_to_export, Mapping):
            return {}
        columns = merged(page_columns(loaded.site, page) for page in loaded.site.pages)
        return columns | dict.fromkeys(_BOOKKEEPING, "text")

    def _columns(self, shapes: Shapes) -> list[str]:
        if chosen := self.fields_to_export:
            return list(chosen.values() if isinstance(chosen, Mapping) else chosen)
        names = dict.fromkeys([*self._spool.columns(), *shapes.names()])
        last = [name for name in _BOOKKEEPING if name in names]
        return [*(name for name in names if name not in last), *last]

    def _write(self, table: Table) -> None:
        for notice in writer_for(self.format_name)(self._file, table):
            logger.warning("%s: %s", self._path or "feed", notice)


class XlsxFeed(TableFeed):
    format_name = "xlsx"


class ParquetFeed(TableFeed):
    format_name = "parquet"


class CsvFeed(TableFeed):
    """Of Scrapy's `item_export_kwargs` it takes `delimiter`, `quoting` and `include_headers_line`."""

    format_name = "csv"

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(file, **options)
        encoding = self.encoding or "utf-8"
        is_piped = getattr(file, "name", None) == "<stdout>"
        self._options = CsvOptions(
            separator=options.get("delimiter", ","),
            encoding=EXCEL_ENCODING if encoding.lower() in ("utf-8", "utf8") and not is_piped else encoding,
            quoting=next((name for name, code in QUOTING.items() if code == options.get("quoting")), "minimal"),
            header=options.get("include_headers_line", True),
        )

    @classmethod
    def check(cls, path: str, *, appends: bool) -> None:
        """CSV needs no extra, and can be added to."""

    def _write(self, table: Table) -> None:
        if not (self._path and os.path.getsize(self._path)):
            CsvWriter(self._file, self._options).write_table(table, header=self._options.header)
        elif self._options.header:
            try:
                self._add_under_header(self._path, table)
            except (UnicodeDecodeError, csv.Error) as error:
                raise InputError(f"{self._path} cannot be added to, as it is not this feed's CSV: {error}") from None
        else:
            CsvWriter(self._file, self._options, continues=True).write_table(table, header=False)

    def _add_under_header(self, path: str, table: Table) -> None:
        """Keeps the file's own columns. Where the items have more, the file is written again with them."""
        csv.field_size_limit(2**31 - 1)
        names = {guarded(name): name for name in table.columns}
        dialect = {**self._options.dialect(), "quoting": csv.QUOTE_MINIMAL}
        with open(path, encoding=self._options.encoding, newline="") as text, WholeFiles() as files:
            old_rows = csv.reader(text, **dialect)
            header = next(old_rows, [])
            header += (added := [heading for heading in names if heading not in header])
            table = Table([names.get(heading, heading) for heading in header], table.batches)
            if not added and _ends_with_line_end(path):
                CsvWriter(self._file, self._options, continues=True).write_table(table, header=False)
                return
            with files.open(path) as file:
                writer = CsvWriter(file, self._options)
                writer.write_cells([header], header)
                while rows := list(islice(old_rows, 1000)):
                    writer.write_cells([row + [""] * (len(header) - len(row)) for row in rows], header)
                writer.write_table(table, header=False)


def _ends_with_line_end(path: str) -> bool:
    with open(path, "rb") as file:
        file.seek(-1, io.SEEK_END)
        return file.read() == b"\n"
