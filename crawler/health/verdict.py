"""Judges a run that has no more to do, and learns from it if it is ok."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import mode

from crawler.changes import journal
from crawler.changes.page_facts import facts_of
from crawler.health.bad_pages import BadPages
from crawler.health.baseline import Baseline, PageNorm
from crawler.health.field_checks import Suspicion
from crawler.health.lone_values import MOST_LONE, LoneValues, said_by
from crawler.health.oddity import Oddity
from crawler.health.run_checks import CHECKS, LOST_PAGERS, Evidence, found
from crawler.health.samples import PageSample, drop_samples, load_samples
from crawler.health.survey import FieldSample, Pair, Survey
from crawler.health.task_totals import note_tasks
from crawler.health.wording import shared_parts
from crawler.queue.frontier import over_limit_run
from crawler.runs.findings import Code
from crawler.runs.plan import Plan
from crawler.runs.records import TRACK, Outcome, Run, Sample, Suspect
from crawler.store import Store
from crawler.tasks import Note

_SHOWN_SAMPLES = 5
_SEVERAL, _SHARE_OF_LONE = 3, 0.1
"""Lone values of one kind make their field suspect once they are that many, and that share of the items read."""
_HIDE_ITEMS = (
    "stopped_early",
    "skipped_with_links",
    "skipped_unmarked",
    "unlike_lists",
    "hook_failed/",
    "next_not_found/",
    *LOST_PAGERS,
)
"""Counts of things after which an item that was not found may still be there."""
CheckedField = tuple[FieldSample, Suspicion | None]


def judge(store: Store, plan: Plan, run: Run, survey: Survey, fields: Sequence[CheckedField], lone: LoneValues) -> None:
    """Sets the run's verdict, suspect fields and problems."""
    note_tasks(store, run)
    pages, baseline = BadPages.of(store, plan, run), Baseline.load(store, run)
    over_limit = store.count_tasks(run.queue, run=over_limit_run(run)).total()
    is_cut_short = over_limit or any(count and name.startswith(_HIDE_ITEMS) for name, count in run.counts.items())
    run.is_full = plan.is_complete and not (is_cut_short or pages.hides_others)
    run.add_count("left_out", over_limit)
    run.counts["bad_pages"], run.counts["dead_links"] = pages.counts["bad"], pages.counts["dead links"]
    _find_suspects(run, baseline, fields)
    oddities = _hold_lone_values(plan, run, baseline, lone)

    evidence = Evidence(run, baseline, pages, oddities, can_be_repaired=plan.has_fixed_fields)
    if run.counts.get("starts_read"):
        findings = [finding for check in CHECKS for finding in check(evidence)]
        run.verdict = Outcome.DEGRADED if any(finding.alarm for finding in findings) else Outcome.OK
    else:
        group = next((group for group in ("start", "left out") if group in pages.examples), None)
        code = Code.LIST_FAILED if group == "start" else Code.START_INVALID
        findings = [found(code, f"no start page could be read: {pages.cite(group)}" if group else "no start page")]
        run.verdict = Outcome.FAILED
    if pages.counts["refused"] and plan.has_fixed_fields and not plan.site.http.user_agent:
        advice = "try -a http.user_agent=browser, or http.proxies"
        findings.append(
            found(Code.USER_AGENT_REFUSED, f"the site answers 403 to Sitewright's own user agent; {advice}", False)
        )
    for finding in findings:
        run.add_finding(finding)
    if run.verdict == Outcome.OK:
        if not any(oddity.is_of_whole_page for oddity in oddities.values()):
            _learn(store, run, baseline, survey)
        journal.remember_record(store, run.site, run.id, TRACK, run.scope_id)
        baseline.save(store)
    drop_samples(store, run)


def _find_suspects(run: Run, baseline: Baseline, fields: Sequence[CheckedField]) -> None:
    fills = run.fills()
    run.collapsed = [name for name, fill in fills.items() if baseline.has_collapsed(name, *fill, run.read_everything)]
    suspects: dict[tuple[str, str], Suspect] = {}
    for name in run.collapsed:
        (filled, rows), (page, _, label) = fills[name], name.partition("/")
        reason = (
            f"was found in {filled:,} of {rows:,} ({filled / rows:.0%}), against {baseline.rate(name):.0%} in ok runs"
        )
        suspects[page, label] = Suspect(page, label, reason)
    for field, suspicion in fields:
        if suspect := suspects.get((field.page, field.name)):
            suspect.samples = suspect.samples or _samples(field.changes)
        elif suspicion:
            suspect = Suspect(field.page, field.name, suspicion.reason, samples=_samples(suspicion.pairs))
            suspects[field.page, field.name] = suspect
    run.suspects = list(suspects.values())


def _hold_lone_values(plan: Plan, run: Run, baseline: Baseline, lone: LoneValues) -> dict[str, Oddity]:
    """Adds their suspects, and gives their oddities by reason."""
    held_whole, oddities = {(suspect.page, suspect.field) for suspect in run.suspects}, {}
    for (page, name, oddity), pairs in lone.unconfirmed(run, baseline):
        if (page, name) not in held_whole:
            is_many = len(pairs) >= MOST_LONE or _alike(pairs, oddity) >= max(_SEVERAL, _SHARE_OF_LONE * run.items)
            keys = [] if is_many else [pair.row.key for pair in pairs]
            run.suspects.append(Suspect(page, name, oddity.reason, samples=_samples(pairs), keys=keys))
            oddities[oddity.reason] = oddity
            if facts_of(plan, page).is_keyed_by(name) or oddity.is_of_whole_page:
                run.is_full = False  # neither the item that a held one would replace is gone, nor those it leads to
    return oddities


def _alike(pairs: Sequence[Pair], oddity: Oddity) -> int:
    """One stand-in gives the same values everywhere. Odd pages that differ may be a new section."""
    return max(Counter(said_by(pair.row) for pair in pairs).values()) if oddity.is_of_whole_page else len(pairs)


def _samples(pairs: Sequence[Pair]) -> list[Sample]:
    return [Sample(row.url, old and old.shown, new and new.shown) for old, new, row in pairs[:_SHOWN_SAMPLES]]


def _learn(store: Store, run: Run, baseline: Baseline, survey: Survey) -> None:
    baseline.learn(run)
    if not run.is_sample or run.counts.get("new") or survey.has_changes:
        baseline.tolerated = run.counts["bad_pages"]
    for page, samples in _by_page(store, run, load_samples(store, run)).items():
        norm = baseline.pages.setdefault(page, PageNorm())
        if len(titles := {one.title for one in samples if one.title and not one.is_ending}) > 1:
            norm.site_names = shared_parts(titles)
        host = mode(one.host for one in samples)
        pages = [one.features for one in samples if one.host == host and not one.is_ending]
        endings = [one for one in samples if one.is_ending]
        norm.layout.learn(host, pages, [one.features for one in endings], [one.title for one in endings])
        if pages:
            norm.layout.is_closed = all(one.is_closed for one in samples if one.host == host and not one.is_ending)
    for page in run.fields:
        if run.counts.get(f"new/{page}") or run.counts.get(f"known/{page}"):
            survey.learn(page, baseline.pages.setdefault(page, PageNorm()))
    baseline.pages = {page: norm for page, norm in baseline.pages.items() if page in run.fields}


def _by_page(store: Store, run: Run, samples: Iterable[PageSample]) -> dict[str, list[PageSample]]:
    """Without those of pages that were doubted afterwards."""
    samples, by_page = list(samples), defaultdict(list)
    tasks = store.get_tasks(run.queue, {sample.task for sample in samples}) if run.counts["doubted"] else {}
    for sample in samples:
        if sample.task not in tasks or tasks[sample.task].note != Note.DOUBTED:
            by_page[sample.page].append(sample)
    return by_page
