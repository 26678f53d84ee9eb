import argparse

from crawler import commands


class Command(commands.Command):
    """List the sites that can be crawled"""

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from scrapy.spiderloader import get_spider_loader

        print("\n".join(get_spider_loader(self.settings).list()))
