"""Judges a run that has no more to do, and teaches the site's profile what in it was sound."""

from collections.abc import Iterator
from itertools import chain

from crawler.changes import gone
from crawler.changes.unread_lists import MOST_UNREAD, unfinished_lists
from crawler.config.load import LoadedSite
from crawler.health.bad_pages import BadPages
from crawler.health.field_verdicts import FieldJudge
from crawler.health.ledger import Ledger
from crawler.health.losses import Census, judge_losses
from crawler.health.profile import Profile
from crawler.health.run_checks import LOST_PAGERS, RunChecks
from crawler.health.samples import drop_samples, learn_layouts
from crawler.health.sources import Sources
from crawler.health.survey import Survey
from crawler.health.task_totals import note_tasks
from crawler.health.updates import MissingItems, proposals, update_of
from crawler.health.user_checks import CheckedRun, ExpectedValues, run_check
from crawler.queue.frontier import over_limit_run
from crawler.runs.findings import Cause, Code, Finding
from crawler.runs.plan import Plan
from crawler.runs.records import Missing, Outcome, Run, Step, Suspect, heartbeat
from crawler.store import Store

_HIDE_ITEMS = ("stopped_early", "skipped_with_links", "hook_failed/", *LOST_PAGERS)
"""Counts of things after which an item that was not found may still be there."""
_CHANGES_A_HEARTBEAT = 100
_JUDGED = (
    *("counts", "tasks", "failures", "findings", "suspects", "verdict"),
    *("is_full", "missing", "failed_lists", "capped_lists", "has_cap_grown"),
)
"""What the verdict sets in the run's record."""


class Verdict:
    """It works on its own copy of the run, outside any transaction, until its last step."""

    def __init__(self, store: Store, loaded: LoadedSite, plan: Plan, run: Run, profile: Profile) -> None:
        self._store = store
        self._plan = plan
        self.run = run
        self._profile = profile
        self._ledger = Ledger(plan, run, profile)
        self._sources = Sources(store, loaded, plan)
        self._survey = Survey(store, plan, run, profile, self._sources)

    def reach(self, missing: MissingItems, has_past: bool) -> Iterator[Step]:
        run = self.run
        note_tasks(self._store, run)
        pages = BadPages(self._store, self._plan, run)
        over_limit = self._store.count_tasks(run.queue, run=over_limit_run(run)).total()
        run.add_count("left_out", over_limit)
        run.counts["bad_pages"] = pages.bad
        run.counts["dead_links"] = pages.counts[Code.DEAD_LINKS]
        if run.counts.get("starts_read"):
            RunChecks(run, self._profile, pages, self._ledger).check()
            yield from self._judge_values(missing, has_past)
            yield from self._judge_losses(pages) if not over_limit else ()
            yield from self._ask_user_checks()
        else:
            self._ledger.add_held(self._why_nothing_was_read(pages))
            run.verdict = Outcome.FAILED
        has_default_agent = self._plan.has_fixed_fields and not self._plan.site.http.user_agent
        if has_default_agent and pages.counts[Code.USER_AGENT_REFUSED]:
            message = "the site answers 403 to Sitewright's own user agent"
            self._ledger.add(Code.USER_AGENT_REFUSED.finding(run.site, message, alarm=False))
        for finding in self._ledger.findings:
            run.add_finding(self._with_fitting_step(finding))
        run.verdict = run.verdict or (Outcome.DEGRADED if run.alarms else Outcome.OK)
        self._learn()
        yield self._save

    def _judge_values(self, missing: MissingItems, has_past: bool) -> Iterator[Step]:
        """A first run has nothing to compare with, so only what the user expects has its items read back."""
        run = self.run
        expected = [ExpectedValues(expression) for expression in self._plan.site.expect.values]
        changes = 0
        for items in proposals(self._store, run) if has_past or expected else ():
            for item in items:
                update = update_of(item, run, missing.twin(item) if item.tracking.created_in == run.id else None)
                for test in expected:
                    test.add(update)
                if has_past:
                    self._survey.add(update)
                changes += bool(update.old)
                if update.old and changes % _CHANGES_A_HEARTBEAT == 0:  # its pages may have been parsed
                    yield heartbeat
            yield heartbeat
        verdicts: list[Iterator[tuple[Suspect | None, Finding]]] = [test.verdicts(run.site) for test in expected]
        for field in self._survey.fields():
            is_page_broken = self._profile.has_lost_a_place(field.page, apart_from=field.name)
            verdicts.append(FieldJudge(self._plan, run, field, self._sources).verdict(is_page_broken))
        for suspect, finding in chain(*verdicts):
            run.suspects += [suspect] if suspect else []
            self._ledger.add_held(finding)
        self._sources.close()

    def _note_unread_lists(self, pages: BadPages) -> None:
        """Sets `run.is_full`, and the lists that are an exception to it."""
        run = self.run
        findings = self._ledger.findings
        failed = pages.unread_lists(accepted={one.code for one in findings if not (one.alarm or one.page)})
        capped = unfinished_lists(self._store, run)
        is_cut_short = any(count and name.startswith(_HIDE_ITEMS) for name, count in run.counts.items())
        gives_no_items = any(one.alarm and one.code == Code.NO_ITEMS for one in findings)
        most_unread = MOST_UNREAD if self._plan.has_fixed_fields else 0  # a spider does not say what led to what
        if is_cut_short or gives_no_items or not self._plan.is_complete or len(failed) + len(capped) > most_unread:
            return
        run.is_full = True
        run.failed_lists = sorted(failed)
        run.capped_lists = sorted(capped)
        before = self._profile.size.beyond_caps
        beyond = gone.strangers_beyond_caps(self._store, run, capped)
        grown = self._store.get_tasks(run.queue, [head for head in beyond if beyond[head] > before.get(head, 0)])
        run.has_cap_grown = any(task.create_time < run.start_time for task in grown.values())
        self._profile.size.beyond_caps = {head: before[head] for head in failed if head in before} | beyond

    def _judge_losses(self, pages: BadPages) -> Iterator[Step]:
        run = self.run
        self._note_unread_lists(pages)
        if not run.is_full or any(suspect.makes_keys_unsound for suspect in run.suspects):
            run.missing = Missing.HELD
            return
        census = Census(run.items)
        for absent in gone.absent_items(self._store, self._plan, run):
            census.listed += absent.count - len(absent.missing)
            census.missing += len(absent.missing)
            census.overdue += sum(gone.is_overdue(item, run) for item in absent.missing)
            yield heartbeat
        if run.failed_lists and not census.missing:  # it says nothing of the site's size
            return
        is_redesigned = Cause.REDESIGN in self._ledger.causes
        if finding := judge_losses(run, census, self._profile.size, self._plan.site.expect, is_redesigned):
            add = self._ledger.add if finding.code == Code.EXPECT_ITEMS else self._ledger.add_held
            add(finding)
        run.counts["listed"] = census.listed

    def _ask_user_checks(self) -> Iterator[Step]:
        for check in self._plan.checks:
            for finding in run_check(check, CheckedRun(self.run, self._store)):
                self._ledger.add(finding)
            yield heartbeat

    def _why_nothing_was_read(self, pages: BadPages) -> Finding:
        for code in (Code.LIST_FAILED, Code.LIST_NOT_FOUND, Code.START_INVALID):
            if code in pages.examples:
                return code.finding(self.run.site, f"no start page could be read: {pages.cite(code)}")
        return Code.START_INVALID.finding(self.run.site, "no start page")

    def _with_fitting_step(self, finding: Finding) -> Finding:
        """`repair` mends site files that once worked."""
        if finding.cause is not Cause.REDESIGN or finding.until or not finding.next_step:
            return finding
        if not self._plan.has_fixed_fields:
            step = f"mend the spider, or if that is right: scrapy status {self.run.site} --accept"
            return finding.replace(next_step=step)
        if not self._profile.time:
            return finding.replace(next_step=f"see what the selectors find with: scrapy try {self.run.site}")
        return finding

    def _learn(self) -> None:
        run = self.run
        profile = self._profile
        if run.verdict == Outcome.FAILED:
            profile.findings |= self._ledger.open
            return
        profile.findings = self._ledger.open
        if run.listed_items or not profile.scope_id:
            profile.scope_id = run.scope_id
        causes = run.causes
        if not any(finding.code == Code.DEAD_LINKS for finding in run.alarms):
            profile.dead_links = run.counts["dead_links"]
        if not causes & {Cause.OUTAGE, Cause.REDESIGN}:
            if not run.is_sample or any(self._survey.updated.values()):
                profile.bad_pages = run.counts["bad_pages"]
            if not any(suspect.is_of_whole_page for suspect in run.suspects):
                learn_layouts(self._store, run, profile)
        for page in run.fields:
            if run.counts.get(f"new/{page}") or run.counts.get(f"known/{page}"):
                self._survey.learn(page, {suspect.field for suspect in run.suspects if not suspect.keys})
        profile.pages = {page: known for page, known in profile.pages.items() if page in run.fields}
        declared = {f"{page}/{name}" for page, names in run.fields.items() for name in names}
        profile.fields = {name: known for name, known in profile.fields.items() if name in declared}

    def _save(self, stored: Run) -> None:
        if not stored.verdict:
            if self.run.verdict != Outcome.FAILED or self._profile.time:
                self._profile.save(self._store, stored.site, stored.id)
            for name in _JUDGED:
                setattr(stored, name, getattr(self.run, name))
            drop_samples(self._store, stored)
        self.run = stored
