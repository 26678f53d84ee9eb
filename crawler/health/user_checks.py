"""What the user has stated: the tests of `expect.values`, and the functions of `CRAWLER_CHECKS`."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from crawler.changes.news import found_by
from crawler.config.announce import fields_read_by
from crawler.errors import UnreadableError
from crawler.health.updates import MOST_LISTED, Update, suspect_of
from crawler.items import Values
from crawler.loaders.conditions import Condition
from crawler.runs.findings import Code, Finding
from crawler.runs.records import Run, Suspect
from crawler.store import Store

logger = logging.getLogger(__name__)


class ExpectedValues:
    """One test of `expect.values`. It applies to the items that have a field which it names."""

    def __init__(self, expression: str) -> None:
        self._condition = Condition(expression)
        self._fields = sorted(fields_read_by(expression))
        self._failed: dict[str, list[Update]] = defaultdict(list)
        self._count = 0

    def add(self, update: Update) -> None:
        values = update.old | update.new
        if values.keys().isdisjoint(self._fields) or self._holds(values):
            return
        self._count += 1
        if len(failed := self._failed[update.page]) < MOST_LISTED:
            failed.append(update)

    def _holds(self, values: Values) -> bool:
        try:
            return self._condition.holds(values)
        except UnreadableError:
            return False

    def verdicts(self, site: str) -> Iterator[tuple[Suspect, Finding]]:
        reason = f"fails expect.values ({self._condition.expression})"
        for page, updates in self._failed.items():
            name = next((name for name in self._fields if name in updates[0].new), self._fields[0])
            suspect = suspect_of(page, name, reason, updates)
            suspect.is_of_whole_item = True
            suspect.makes_keys_unsound = not suspect.keys
            which = "an item is" if self._count == 1 else f"{self._count:,} items are"
            message = f"{which} held, as at {updates[0].url}, where '{name}' {reason}"
            yield suspect, Code.EXPECT_VALUES.finding(site, message, page=page, field=name)


@dataclass(frozen=True)
class CheckedRun:
    """What a function of `CRAWLER_CHECKS` is given."""

    run: Run
    """Its record, with `counts` and `tasks`."""
    _store: Store

    @property
    def site(self) -> str:
        return self.run.site

    def items(self) -> Iterator[Values]:
        """The values of each item that the run found, as it read them."""
        for items in found_by(self._store, self.run):
            yield from (item.values | (item.pending or {}) for item in items)


def run_check(check: Callable[[CheckedRun], Iterable[Finding] | None], checked: CheckedRun) -> list[Finding]:
    """One that fails is an alarm, and costs the run nothing else."""
    name = getattr(check, "__qualname__", repr(check))
    try:
        findings = list(check(checked) or ())
        if not all(isinstance(finding, Finding) for finding in findings):
            raise TypeError("it must give crawler.runs.findings.Finding objects")
    except (Exception, SystemExit) as error:
        logger.exception("The check %s failed", name)
        message = f"the check {name} raised {type(error).__name__}: {error}"
        return [Code.CHECK_FAILED.finding(checked.site, message, field=name)]
    by_subject = defaultdict(list)
    for finding in findings:
        by_subject[finding.subject, finding.alarm].append(finding)
    return [_as_one(alike) for alike in by_subject.values()]


def _as_one(alike: list[Finding]) -> Finding:
    """A run keeps one finding on a subject. Sizes add up, so that more than were accepted are an alarm again."""
    first, *others = alike
    if not others:
        return first
    message = f"{first.message} (and {len(others):,} more)"
    return first.replace(message=message, size=sum(finding.size for finding in alike))
