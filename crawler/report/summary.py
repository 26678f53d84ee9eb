"""How a run went, in a few lines."""

from collections import Counter

from crawler.logs import printable
from crawler.runs.records import Outcome, Run


def describe_run(run: Run, outcome: str) -> list[str]:
    counts, tasks = Counter(run.counts), Counter(run.tasks)
    seconds = ((run.end_time or run.update_time) - run.start_time) / 1000
    took = f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    items = f"{counts['new']:,} new, {counts['changed']:,} changed, {counts['unchanged']:,} unchanged"
    pages = f"{tasks['done']:,} done, {tasks['failed']:,} failed, {counts['left_out']:,} left out"
    extras = {
        "matched nothing": tasks["no_match"],
        "known already": counts["skipped"],
        "to do": tasks["new"] + tasks["running"],
    }
    lines = [
        f"{run.site}: {outcome}{' (accepted)' if run.accepted else ''}, {took}",
        f"  items    {items}" + (f", {counts['gone']:,} gone" if counts["gone"] else ""),
        f"  pages    {pages}" + "".join(f", {count:,} {label}" for label, count in extras.items() if count),
        *(f"  problem  {problem}" for problem in run.problems),
    ]
    return [printable(line) for line in lines]


def closing_summary(run: Run, store_address: str) -> str:
    outcome = Outcome.INTERRUPTED if run.outcome == Outcome.RUNNING else run.outcome
    lines = describe_run(run, outcome)
    if run.outcome == Outcome.RUNNING:
        lines.append("  The other workers go on.")
    elif run.end_time is None:
        lines.append("  The same command resumes this run.")
    elif run.failures:
        lines.append(f"  failures scrapy status {run.site}")
    lines.append(f"  data     {store_address}; see it with: scrapy export {run.site}")
    return "\n".join(lines)
