import argparse
import gc
import logging

from scrapy.commands import BaseRunSpiderCommand

from crawler import commands
from crawler.errors import InputError, StoreError

logger = logging.getLogger(__name__)


class Command(commands.Command, BaseRunSpiderCommand):
    """Crawl a site, by name or path, into the store

    -a key.path=value overrides any key of the site file. -a fresh=true begins a new run instead of resuming one, and
    -a workers=N starts N processes. Exit codes: 0 ok, 1 failed, 2 wrong call or site file, 3 degraded, 130 interrupted.
    """

    usage = "SITE [-a key.path=value] [-O FILE]"
    arguments = (1, 1)

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        gc.disable()  # start-up makes much that stays, and nothing to collect
        from crawler.batch.one_site import crawl

        try:
            return crawl(self.settings, args[0], opts.spargs)
        except (InputError, StoreError) as error:
            if self.settings["LOG_FILE"]:  # which is all that Scrapyd shows of a job
                logger.error("%s", error)
            raise
