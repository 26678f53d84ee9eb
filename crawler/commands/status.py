import argparse
import json
from typing import TYPE_CHECKING

from crawler import commands
from crawler.errors import InputError
from crawler.program import as_typed

if TYPE_CHECKING:
    from crawler.runs.status import SiteStatus

_FAILURES_SHOWN = 20


class Command(commands.Command):
    """Show how the last run of a site went, or of every site

    Exits with 3 if a site needs attention, or 1 if a run failed. --accept makes the last run the new normal.
    """

    usage = "[SITE] [--json] [--accept]"
    arguments = (0, 1)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.add_argument(
            "--accept", action="store_true", help="take the last run's fill rates and item count as normal"
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        from crawler.runs.status import accept_last_run, site_status, sites_with_runs

        if opts.accept and not args:
            raise InputError("say which site: scrapy status SITE --accept")
        with self.open_store() as store:
            if args:
                names = [self.stored_name(args[0], store)]
            else:
                catalog = self.catalog()
                own = [self.stored_name(name, store) for name in catalog.names() if not catalog.is_bundled(name)]
                names = sorted({*sites_with_runs(store), *own})
            if opts.accept:
                accept_last_run(store, names[0])
            statuses = [site_status(store, name) for name in names]
        if opts.json:
            print(json.dumps(statuses[0].as_json() if args else [status.as_json() for status in statuses], indent=1))
        else:
            print(as_typed(_one_site(statuses[0]) if args else _all_sites(statuses)))
        troubled = [status.outcome for status in statuses if status.needs_attention]
        return 1 if "failed" in troubled else 3 if troubled else 0


def _one_site(status: "SiteStatus") -> str:
    from crawler.logs import printable
    from crawler.report.summary import describe_run

    if status.run is None:
        return f"{status.site}: never run; start it with: scrapy crawl {status.site}"
    failures = status.run.failures
    lines = [
        *describe_run(status.run, status.outcome or ""),
        f"  began    {_when(status.run.start_time)}",
        f"  stored   {status.items:,} items",
        *(printable(f"  {each['status']:<8} {each['url']}: {each['reason']}") for each in failures[:_FAILURES_SHOWN]),
    ]
    return "\n".join(lines + (["  --json lists more failures."] if len(failures) > _FAILURES_SHOWN else []))


def _all_sites(statuses: "list[SiteStatus]") -> str:
    from crawler.logs import printable

    if not statuses:
        return "No site has run yet. Try: scrapy demo"
    table = [["site", "outcome", "last run", "items", "new", "changed", "failed", "problem"]]
    for status in statuses:
        if (run := status.run) is None:
            table.append([status.site, "never run", *[""] * 6])
            continue
        counts = [status.items, run.counts.get("new", 0), run.counts.get("changed", 0), run.tasks.get("failed", 0)]
        problem = run.problems[0] if status.needs_attention and run.problems else ""
        outcome = "accepted" if run.accepted else status.outcome or ""
        short = problem if len(problem) <= 70 else problem[:69] + "…"
        table.append([status.site, outcome, _when(run.start_time), *(f"{count:,}" for count in counts), short])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    aligned = (
        [f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<<>>>><", widths, strict=True)] for row in table
    )
    return printable("\n".join("  ".join(row).rstrip() for row in aligned))


def _when(time: int) -> str:
    from crawler.items import to_datetime

    return f"{to_datetime(time).astimezone():%Y-%m-%d %H:%M}"
