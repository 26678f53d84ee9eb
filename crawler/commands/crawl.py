import argparse
import gc
import logging
import sys

from scrapy.addons import AddonManager
from scrapy.commands import BaseRunSpiderCommand

from crawler import commands
from crawler.errors import InputError, StoreError

logger = logging.getLogger(__name__)


class Command(commands.Command, BaseRunSpiderCommand):
    """Crawl sites, by name or path, into the store

    -a key.path=value overrides any key of the site file. -a fresh=true begins a new run instead of resuming one, and
    -a workers=N starts N processes. Exit codes: 0 ok, 1 failed, 2 wrong call or site file, 3 degraded, 130 interrupted;
    for several sites, the worst.
    """

    usage = "(SITE... | --all | --due) [--jobs N] [-a key.path=value] [-O FILE]"
    arguments = (0, None)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--all", action="store_true", help="every site and spider of yours")
        parser.add_argument("--due", action="store_true", help="only those whose schedule has come")
        parser.add_argument("--jobs", type=int, metavar="N", help="the most sites at once (default: no limit)")

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        if not (args or opts.all or opts.due) or (args and opts.all):
            raise InputError(f"usage: scrapy crawl {self.usage}")
        if opts.jobs is not None and opts.jobs < 1:
            raise InputError(f"--jobs: {opts.jobs} is not 1 or more")
        gc.disable()  # start-up makes much that stays, and nothing to collect
        AddonManager.load_pre_crawler_settings(self.settings)
        try:
            if len(args) == 1 and not opts.due:
                from crawler.supervisor.one_site import crawl

                return crawl(self.settings, args[0], opts.spargs)
            return self._crawl_many(args, opts)
        except (InputError, StoreError) as error:
            if self.settings["LOG_FILE"]:  # which is all that Scrapyd shows of a job
                logger.error("%s", error)
            raise

    def _crawl_many(self, references: list[str], opts: argparse.Namespace) -> int:
        from crawler.logs import printable
        from crawler.report.summary import status_table
        from crawler.supervisor.batch import Batch

        result = Batch(self.settings, opts.spargs, opts.jobs).run(references, only_due=opts.due)
        lines = [status_table(result.statuses)] if result.statuses else []
        lines += [f"{site}: {error}" for site, error in sorted(result.errors.items())]
        if result.not_started:
            lines.append(f"Not started: {', '.join(result.not_started)}")
        if result.stop_signal:
            lines.append("The same command resumes the runs that were interrupted.")
        if lines:
            print(printable("\n".join(lines)), file=sys.stderr)
        return result.exit_code
