"""Sitewright from Python. The commands and the console stand on `Project` too, so all three agree.

project = Project("/srv/crawl")
run = project.crawl("shop")
cheap = [item for item in project.items("shop", live=True) if item["price"] < 20]
"""

# Imports stand in the methods, since every command starts here and each needs few of them.

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy.settings import Settings

from crawler.errors import InputError, PageError, StoreError
from crawler.project_folder import ProjectFolder, as_texts

if TYPE_CHECKING:
    from crawler.export.csv_file import CsvOptions
    from crawler.export.job import Exported
    from crawler.export.selection import Selection
    from crawler.health.accept import Accepted
    from crawler.housekeeping.rename import Renamed
    from crawler.housekeeping.undo import Action, Undone
    from crawler.runs.deliveries import DeliveryStatus
    from crawler.runs.known_sites import KnownSite
    from crawler.runs.records import Run
    from crawler.runs.status import SiteStatus
    from crawler.snapshots.replay import Replay
    from crawler.store import Store

__all__ = ["InputError", "PageError", "Project", "StoreError"]

Row = dict[str, Any]
Time = str | date | timedelta
"""A date, a datetime (in UTC if it is naive), an age, or text as `export --since` takes it, such as `7d`."""


class Project(ProjectFolder):
    """A folder's sites and their store. Threads may share one.

    A `site` is a name, or the path of a site file. A wrong call raises `InputError`, and a store that cannot be used
    `StoreError`. Each call opens the store, unless it is made within `with project:`.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        settings: Settings | Mapping[str, Any] | None = None,
        *,
        deliver_edits: bool = True,
    ):
        """`settings` override the folder's own, as `-s` does. A Scrapy `Settings` is taken as it is.

        Without `deliver_edits`, the events of an accept, undo, replay or forget wait for the next delivery.
        """
        super().__init__(folder, settings)
        self._deliver_edits = deliver_edits

    # Reading

    def sites(self) -> "list[KnownSite]":
        """Every site file and spider, with its schedule or why it does not load."""
        from crawler.runs.known_sites import known_sites

        with self.store() as store:
            return known_sites(store, self.catalog(), self.spiders())

    def status(self, site: str) -> "SiteStatus":
        """How a site stands: see its `state`, `needs_attention`, `problems`, `run` and `as_json()`."""
        from crawler.runs.known_sites import known_site
        from crawler.runs.status import site_status

        with self.store() as store:
            known = known_site(store, self.catalog(), self._reference(site), self.spiders())
            return site_status(store, known or self.stored_name(site, store), is_retired=known is None)

    def statuses(self, *, brief: bool = False) -> "list[SiteStatus]":
        """Of all sites, by name. `brief` leaves out what costs a query for each, such as all of its failures."""
        from crawler.runs.status import add_failures, add_held_earlier, all_statuses

        sites = self.sites()
        with self.store() as store:
            statuses = all_statuses(store, sites)
            if brief:
                return statuses
            for status in statuses:
                add_failures(store, status)
            return [add_held_earlier(store, status) for status in statuses]

    def runs(self, site: str) -> "list[Run]":
        """Oldest first."""
        from crawler.runs.records import runs_of

        with self._stored(site) as (store, name):
            return runs_of(store, name)

    def items(
        self,
        site: str,
        *,
        live: bool = False,
        page: str | None = None,
        since: Time | None = None,
        as_of: Time | None = None,
        fields: Sequence[str] | None = None,
    ) -> Iterator[Row]:
        """The rows of `export SITE`, read from the store as they are asked for."""
        return self._rows(site, live=live, page=page, since=since, as_of=as_of, fields=fields)

    def changes(
        self, site: str, *, page: str | None = None, since: Time | None = None, fields: Sequence[str] | None = None
    ) -> Iterator[Row]:
        """The rows of `export SITE --changes`: one for each value that changed, oldest first."""
        return self._rows(site, changes=True, page=page, since=since, fields=fields)

    def events(self, site: str, *, after: int = 0) -> Iterator[Row]:
        """All that has changed the site's export, in order, from the first `seq` above `after`."""
        name = self.stored_name(site)

        def events() -> Iterator[Row]:
            with self.store() as store:
                for batch in store.scan_events(name, after=after):
                    yield from (event.exported(name) for event in batch)

        return events()

    def export(
        self,
        sites: str | Sequence[str] | None,
        output: str | os.PathLike[str],
        *,
        csv: "CsvOptions | None" = None,
        **options: Any,
    ) -> "Exported":
        """Does what `export SITES -O OUTPUT` does; None is `--all`.

        `options` are those of `items`, or `changes=True`, or `events=True` with `after`.
        """
        from crawler.export.formats import POSTGRESQL, STANDARD_OUTPUT, parse_output
        from crawler.export.job import export, export_events

        path, format_name = parse_output(os.fspath(output))
        if format_name != POSTGRESQL and path != STANDARD_OUTPUT:
            path = self._path(path)
        wants_events = options.pop("events", False)
        after = options.pop("after", None)
        if after is not None and not wants_events:
            raise InputError("--after is for --events")
        with self.store() as store:
            selections = self._selections(store, sites, **options)
            if wants_events:
                return export_events(store, selections, after, path, format_name)
            return export(store, selections, path, format_name, csv)

    def next_undo(self, site: str) -> "Action | None":
        """What `undo` would take back."""
        from crawler.housekeeping.undo import last_action

        with self._stored(site) as (store, name):
            return last_action(store, name)

    # Changing

    def crawl(self, site: str, arguments: Mapping[str, Any] | None = None) -> "Run":
        """Crawls in a process of its own, and waits for the run's end. `arguments` are those of `-a`.

        A run that fails is returned like any other. Its log goes to standard error.
        """
        from crawler.runs.records import load_run
        from crawler.supervisor.supervisor import run_site

        def show(site: str, line: str) -> None:
            print(line, file=sys.stderr)

        job = run_site(self.settings, site, as_texts(arguments), folder=self.folder, on_output=show)
        if job.exit_code == 2:
            raise InputError(job.error)
        with self.store() as store:
            run = load_run(store, job.name, job.run_id) if job.run_id else None
        if run is None:
            raise StoreError(job.error or f"the crawl of {site} ended before its run began")
        return run

    def accept(self, site: str, field: str | None = None) -> "Accepted":
        """Stores what the last run held back, and takes that run as the new normal."""
        from crawler.health.accept import accept

        with self._editing(site) as (store, name):
            return accept(store, name, field)

    def accept_earlier(self, site: str, field: str) -> int:
        """Stores a field's held values in items that are no longer read, and counts those."""
        from crawler.health.accept import accept_earlier

        with self._editing(site) as (store, name):
            return accept_earlier(store, name, field)

    def undo(self, site: str) -> "Undone":
        """Takes back the last run, replay or accept."""
        from crawler.housekeeping.undo import undo

        with self._editing(site) as (store, name):
            return undo(store, name)

    def replay(self, site: str, arguments: Mapping[str, Any] | None = None, *, write: bool = False) -> "Replay":
        """Reads the kept pages with today's site file, and says what would change. `write` stores it."""
        from crawler.export.columns import note_columns
        from crawler.runs.mends import with_mend
        from crawler.snapshots.pipelines import has_own_pipelines
        from crawler.snapshots.replay import replay

        loaded = self.load(site, arguments, complete=write)
        with self.store() as store:
            found = replay(store, with_mend(store, loaded), write=write, only_fill=has_own_pipelines(self.settings))
            if write:
                note_columns(store, loaded.site)
        if write:
            self._after_edit(loaded.site.name)
        return found

    def deliver(self, site: str | None = None) -> "list[DeliveryStatus]":
        """Brings a site's destinations up to date now, and says how each stands.

        Without a site, it tries again all destinations that are owed something, as each batch does.
        """
        from crawler.delivery.sending import deliver, register_routes
        from crawler.runs.deliveries import delivery_statuses
        from crawler.supervisor.redelivery import redeliver, routes_for

        name = None
        if site is None:
            redeliver(self.settings, self.folder)
        elif known := self.status(site).known:
            name = known.name
            routes = routes_for(known, self.settings)
            with self.store(create=True) as store:
                register_routes(store, name, routes)
                deliver(store, routes, self.settings, self.folder)
        else:
            raise InputError(f"{site} has no site file or spider, so it has no destinations")
        with self.store() as store:
            return delivery_statuses(store, name)

    def pause(self, site: str, period: str | None = None) -> None:
        """Keeps the timetable and `crawl --all` from running it: for a `period` such as `3d`, or until `resume`."""
        from crawler.config.schedule import parse_period
        from crawler.runs import timetable

        seconds = None if period is None else parse_period(period)
        with self.store(create=True) as store:
            timetable.pause(store, self.stored_name(site, store), seconds)

    def resume(self, site: str) -> bool:
        """Ends a pause, and says whether there was one."""
        from crawler.runs import timetable

        with self._stored(site) as (store, name):
            return timetable.resume(store, name)

    def rename(self, site: str, new_name: str) -> "Renamed":
        """Renames the site's file and all that is stored."""
        from crawler.housekeeping.rename import rename_site

        with self.store() as store:
            return rename_site(store, site, new_name, Path(self.settings["CRAWLER_SITES"]))

    def forget(self, site: str, *, field: str | None = None) -> None:
        """Deletes all that is stored of a site, or one field of it. It cannot be undone."""
        from crawler.housekeeping import forget

        with self.store() as store:
            name = site if site in store.sites() else self.stored_name(site, store)
            if field is None:
                forget.forget_site(store, name)
            else:
                forget.check_field(store, name, field)
                forget.forget_field(store, name, field)
        self._after_edit(name)

    # What the methods above are made of

    @contextmanager
    def _editing(self, site: str) -> "Iterator[tuple[Store, str]]":
        with self._stored(site) as (store, name):
            yield store, name
        self._after_edit(name)

    def _after_edit(self, name: str) -> None:
        """Only to the destinations of its last crawl, since this process may lack that one's environment."""
        from crawler.supervisor.redelivery import redeliver

        if self._deliver_edits:
            redeliver(self.settings, self.folder, name)

    def _rows(self, site: str, **options: Any) -> Iterator[Row]:
        """A wrong call raises here, and not at the first row."""
        from crawler.export.selection import check_names, read

        with self.store() as store:
            selections = self._selections(store, site, **options)
            check_names(store, selections)

        def rows() -> Iterator[Row]:
            with self.store() as store:
                for batch in read(store, selections[0]):
                    yield from batch.rows

        return rows()

    def _selections(self, store: "Store", sites: str | Sequence[str] | None, **options: Any) -> "list[Selection]":
        from crawler.export.selection import parse_selection

        for name, value in options.items():
            if isinstance(value, date):
                options[name] = value.isoformat()
            elif isinstance(value, timedelta):
                options[name] = f"{value.total_seconds():f}s"
            elif isinstance(value, list | tuple):
                options[name] = ",".join(value)
        wanted = parse_selection("", store.now(), **options)
        if sites is not None:
            names = [self.stored_name(site, store) for site in ([sites] if isinstance(sites, str) else sites)]
        else:
            names = sorted(total.site for total in store.item_totals() if total.stored)
        if not names:
            raise InputError(f"the store at {store.address} has no items yet")
        return [replace(wanted, site=name) for name in dict.fromkeys(names)]
