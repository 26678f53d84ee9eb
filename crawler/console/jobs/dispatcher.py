"""Starts, watches and stops jobs, one at a time for each site."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from scrapy.settings import Settings

from crawler.config.catalog import Catalog
from crawler.console.jobs.local import LocalJobs
from crawler.console.jobs.records import Job, JobFolder, now
from crawler.console.jobs.scrapyd import ScrapydError, Target, configured_targets, least_busy_first
from crawler.errors import InputError
from crawler.export.whole_files import explaining_write_errors
from crawler.logs import printable
from crawler.runs import site_files
from crawler.runs.known_sites import KnownSite
from crawler.store import Store

_UNHEARD_FOR = 120_000
"""Milliseconds after which the jobs of a server that does not answer are given up."""

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self, settings: Settings, catalog: Callable[[Store], Catalog], folder: Path, uses_scrapyd: bool
    ) -> None:
        self.uses_scrapyd = uses_scrapyd
        self._targets = configured_targets()
        if uses_scrapyd and not self._targets:
            raise InputError("--scrapyd: no scrapy.cfg here has a [deploy] section with a url and a project")
        self._catalog, self._sites_folder = catalog, settings["CRAWLER_SITES"]
        self._folder = JobFolder(folder)
        self._local = LocalJobs(settings, self._folder)
        self.pace_folder = self._local.pace_folder
        self._active = {job.site: job for job in self._folder.unfinished()}
        self._last_heard: dict[str, int] = {}
        self._starting = threading.Lock()

    def __len__(self) -> int:
        return len(self._active)

    def active(self, site: str) -> Job | None:
        return self._active.get(site)

    def history(self, site: str, most: int | None = None) -> list[Job]:
        """Newest first."""
        return self._folder.of_site(site, most)

    def start(self, store: Store, site: KnownSite, *, is_scheduled: bool = False) -> Job:
        """Gives the job that is under way, if there is one. Raises InputError."""
        if site.is_foreign:
            raise InputError(f"{site.name} was crawled by path or by another project, so its name does not run it")
        with self._starting:
            if (job := self.active(site.name)) and (job.target or self._local.is_alive(job)):
                return job
            if job:
                self._end(job)
            job = Job.new(site.name, store.now(), is_scheduled)
            self._folder.save(job)
            try:
                if self.uses_scrapyd:
                    self._hand_over(store, job, site)
                else:
                    with explaining_write_errors(self._folder.file(job, "log")):
                        self._local.start(job, site.reference)
            except InputError as error:
                job.target = ""
                self._end(job)
                self._folder.file(job, "log").write_text(printable(f"{error}\n"), encoding="utf-8")
                raise
            self._folder.save(job)
            self._active[site.name] = job
        logger.info("Started %s%s", site.name, f" on {job.target}" if job.target else "")
        return job

    def stop(self, site: str) -> None:
        """The run can be resumed."""
        if job := self.active(site):
            (self._target(job) if job.target else self._local).stop(job)
            job.is_stopping = True

    def log(self, job: Job) -> str:
        data = (self._target(job) if job.target else self._local).log(job)
        return printable(data.decode(errors="replace"))

    def poll(self) -> bool:
        """Says whether any job has ended."""
        jobs = list(self._active.values())
        remote = {name: self._unfinished_on(name) for name in {job.target for job in jobs if job.target}}
        ended = [job for job in jobs if not (job.id in remote[job.target] if job.target else self._local.is_alive(job))]
        for job in ended:
            with self._starting:
                self._end(job)
        return bool(ended)

    def close(self) -> None:
        self._local.close()

    def _end(self, job: Job) -> None:
        if self._active.get(job.site) is job:
            del self._active[job.site]
        log = self._folder.file(job, "log")
        # It may have ended long ago, while no console ran. A crawl's last act is to log its summary.
        job.end_time = job.clock_offset + (log.stat().st_mtime_ns // 1_000_000 + 50 if log.exists() else now())
        self._folder.save(job)
        self._folder.prune(job.site)

    def _target(self, job: Job) -> Target:
        if job.target not in self._targets:
            raise ScrapydError(f"scrapy.cfg no longer has the target {job.target}")
        return self._targets[job.target]

    def _unfinished_on(self, name: str) -> set[str]:
        with suppress(ScrapydError, KeyError):
            unfinished, self._last_heard[name] = self._targets[name].unfinished(), now()
            return unfinished
        is_given_up = now() - self._last_heard.setdefault(name, now()) > _UNHEARD_FOR
        return set() if is_given_up else {job.id for job in list(self._active.values())}

    def _hand_over(self, store: Store, job: Job, site: KnownSite) -> None:
        errors = []
        for target in least_busy_first(list(self._targets.values())):
            try:
                is_listed = site.is_spider or site.reference in target.spiders()
                if not site.is_spider and (not is_listed or site.reference in site_files.stored_site_files(store)):
                    self._push(store, site.reference)
                job.target, job.spider = target.name, site.reference if is_listed else "site"
                return target.schedule(job, **{} if is_listed else {"site": site.reference})
            except ScrapydError as error:
                errors.append(str(error))
        raise ScrapydError("\n".join(errors))

    def _push(self, store: Store, reference: str) -> None:
        """A site that was not deployed reaches the servers through the store."""
        file = self._catalog(store).find(reference)
        if file.folder is not None:
            site_files.push(store, [Path(file.label)], self._sites_folder)
