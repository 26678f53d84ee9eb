"""Starts, watches and stops jobs, one at a time for each site."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from crawler.api import Project
from crawler.console.jobs.local import LocalJobs
from crawler.console.jobs.records import Job, JobFolder, now
from crawler.console.jobs.scrapyd import ScrapydError, Target, configured_targets, least_busy_first
from crawler.errors import InputError
from crawler.export.whole_files import explaining_write_errors
from crawler.logs import printable
from crawler.runs import site_files, timetable
from crawler.runs.known_sites import KnownSite
from crawler.runs.records import Outcome, Run, runs_of
from crawler.store import Store
from crawler.supervisor.ending import stop_run

_UNHEARD_FOR = 120_000
"""Milliseconds after which the jobs of a server that does not answer are given up."""

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, project: Project, folder: Path, uses_scrapyd: bool) -> None:
        self.uses_scrapyd = uses_scrapyd
        self._targets = configured_targets()
        if uses_scrapyd and not self._targets:
            raise InputError("--scrapyd: no scrapy.cfg here has a [deploy] section with a url and a project")
        self._project = project
        self._folder = JobFolder(folder)
        self._local = LocalJobs(project.settings, self._folder)
        self.supervisor = self._local.supervisor
        self.pace_folder = self.supervisor.pace_folder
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

    def find(self, job_id: str) -> Job | None:
        return self._folder.find(job_id)

    def run_of(self, store: Store, job: Job) -> Run | None:
        """The run that it has begun or joined."""
        runs = [run for run in runs_of(store, job.site) if job.worked_on(run)]
        return max(runs, key=lambda run: run.update_time, default=None)

    def start(self, store: Store, site: KnownSite, claim: timetable.Claim | None = None) -> Job:
        """Gives the job that is under way, if there is one. With `claim`, it is the timetable's. Raises InputError."""
        if site.is_foreign:
            raise InputError(f"{site.name} was crawled by path or by another project, so its name does not run it")
        with self._starting:
            if (job := self.active(site.name)) and (job.target or self._local.is_alive(job)):
                return job
            if job:
                self._end(store, job)
            job = Job.new(site.name, store.now(), is_scheduled=claim is not None)
            self._folder.save(job)
            arguments = claim.arguments if claim else {}
            try:
                if self.uses_scrapyd:
                    self._hand_over(store, job, site, arguments)
                else:
                    with explaining_write_errors(self._folder.file(job, "log")):
                        self._local.start(job, site, arguments)
            except InputError as error:
                self._note_refusal(store, job, error)
                raise
            self._folder.save(job)
            self._active[site.name] = job
        logger.info("Started %s%s", site.name, f" on {job.target}" if job.target else "")
        return job

    def _note_refusal(self, store: Store, job: Job, error: InputError) -> None:
        if job.is_scheduled:  # the timetable keeps trying, which would crowd out the jobs that ran
            self._folder.delete(job)
            return
        job.target = ""
        self._end(store, job)
        self._folder.file(job, "log").write_text(printable(f"{error}\n"), encoding="utf-8")

    def stop(self, site: str) -> None:
        """The run can be resumed by hand. The timetable leaves it until the site is next due."""
        if (job := self.active(site)) is None:
            return
        with self._project.store() as store:
            timetable.keep_stopped(store, site)
            if job.target:
                self._target(job).stop(job)
            elif not self._local.stop(job):
                self._stop_through_store(store, job)
        job.is_stopping = True

    def _stop_through_store(self, store: Store, job: Job) -> None:
        if run := self.run_of(store, job):
            stop_run(store, run.site, run.id)

    def log(self, job: Job) -> str:
        data = (self._target(job) if job.target else self._local).log(job)
        return printable(data.decode(errors="replace"))

    def poll(self) -> bool:
        """Says whether any job has ended."""
        jobs = list(self._active.values())
        remote = {name: self._unfinished_on(name) for name in {job.target for job in jobs if job.target}}
        ended = [job for job in jobs if not (job.id in remote[job.target] if job.target else self._local.is_alive(job))]
        with self._project.store() as store:
            for job in jobs:
                if job in ended:
                    with self._starting:
                        self._end(store, job)
                elif job.is_stopping:  # it may not have begun its run when it was stopped
                    self._stop_through_store(store, job)
        return bool(ended)

    def close(self) -> None:
        self._local.close()

    def _end(self, store: Store, job: Job) -> None:
        if job.end_time is not None:
            return
        log = self._folder.file(job, "log")
        # It may have ended long ago, while no console ran. A crawl's last act is to log its summary.
        has_log = log.exists() and log.stat().st_size
        end_time = job.clock_offset + (log.stat().st_mtime_ns // 1_000_000 + 50 if has_log else now())
        run = self.run_of(store, replace(job, end_time=end_time))
        job.end_time = end_time
        job.run = run.id if run else ""
        if run and run.outcome != Outcome.RUNNING:
            job.outcome = run.outcome
        else:
            job.outcome = Outcome.INTERRUPTED if job.is_stopping else Outcome.FAILED
        if self._active.get(job.site) is job:
            del self._active[job.site]
        self._local.forget(job)
        self._folder.save(job)
        self._folder.prune(job.site)

    def _target(self, job: Job) -> Target:
        if job.target not in self._targets:
            raise ScrapydError(f"scrapy.cfg no longer has the target {job.target}")
        return self._targets[job.target]

    def _unfinished_on(self, name: str) -> set[str]:
        with suppress(ScrapydError, KeyError):
            unfinished = self._targets[name].unfinished()
            self._last_heard[name] = now()
            return unfinished
        is_given_up = now() - self._last_heard.setdefault(name, now()) > _UNHEARD_FOR
        return set() if is_given_up else {job.id for job in list(self._active.values())}

    def _hand_over(self, store: Store, job: Job, site: KnownSite, arguments: Mapping[str, str]) -> None:
        errors = []
        for target in least_busy_first(list(self._targets.values())):
            try:
                is_listed = site.is_spider or site.reference in target.spiders()
                if not site.is_spider and (not is_listed or site.reference in site_files.stored_site_files(store)):
                    self._push(store, site.reference)
                job.target = target.name
                job.spider = site.reference if is_listed else "site"
                return target.schedule(job, **arguments, **({} if is_listed else {"site": site.reference}))
            except ScrapydError as error:
                errors.append(str(error))
        raise ScrapydError("\n".join(errors))

    def _push(self, store: Store, reference: str) -> None:
        """A site that was not deployed reaches the servers through the store."""
        file = self._project.catalog().find(reference)
        if file.folder is not None:
            site_files.push(store, [Path(file.label)], self._project.settings["CRAWLER_SITES"])
