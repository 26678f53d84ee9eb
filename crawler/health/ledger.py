"""A run's findings, each with what earlier runs and the user have said of it."""

from crawler.health.profile import TIME_TO_BELIEVE, OpenFinding, Profile
from crawler.runs.findings import Cause, Finding
from crawler.runs.plan import Plan
from crawler.runs.records import Run

_GROWTH = 0.1
"""How far a finding may outgrow the size that was accepted."""


class Ledger:
    def __init__(self, plan: Plan, run: Run, profile: Profile) -> None:
        self._ignored = plan.site.expect.ignore
        self._now = run.start_time
        self._earlier = profile.findings
        self.open: dict[str, OpenFinding] = {}
        self._findings: dict[str, Finding] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    @property
    def causes(self) -> set[Cause]:
        return {finding.cause for finding in self.findings if finding.alarm}

    def add(self, finding: Finding, *, ends_in_time: bool = False) -> None:
        """It is no alarm while it lasts at the size that the user, or with `ends_in_time` three days, accepted."""
        known = self._open(finding)
        if finding.alarm and ends_in_time and known.accepted_size is None:
            finding.until = known.since + TIME_TO_BELIEVE
            if self._now >= finding.until:
                known.accepted_size = finding.size
        if known.accepted_size is not None and finding.size <= known.accepted_size + _GROWTH:
            finding = finding.replace(alarm=False, next_step="", until=None)
        self.add_held(finding)

    def add_held(self, finding: Finding) -> None:
        """For one that holds something back, and so ends when that is stored. Of two for one cause, an alarm wins."""
        finding.since = self._open(finding).since
        finding.alarm = finding.alarm and finding.code not in self._ignored
        first = self._findings.get(finding.subject)
        if first is None or finding.alarm > first.alarm:
            self._findings[finding.subject] = finding

    def _open(self, finding: Finding) -> OpenFinding:
        return self.open.setdefault(finding.subject, self._earlier.get(finding.subject) or OpenFinding(self._now))
