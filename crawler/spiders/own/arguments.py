"""The arguments that a spider was started with, which Scrapy does not keep."""

import sys
from argparse import ArgumentParser
from datetime import date
from typing import Any

from scrapy import Spider
from scrapy.utils.conf import arglist_to_dict


def arguments_of(spider: Spider) -> dict[str, Any]:
    """But for Scrapyd's own. Where a script starts the spider, they are known only by what they left on it."""
    given = spider.settings.get("CRAWLER_SPIDER_ARGUMENTS")
    if given is None and sys.argv[1:2] in (["crawl"], ["runspider"]):  # Scrapy's own command, also on Scrapyd
        parser = ArgumentParser(add_help=False)
        parser.add_argument("-a", action="append", default=[])
        given = arglist_to_dict(parser.parse_known_args(sys.argv[2:])[0].a)
    if given is None:
        given = {name: value for name, value in vars(spider).items() if _is_plain(value)}
    return {name: value for name, value in given.items() if value and name[:1] != "_"}


def _is_plain(value: Any) -> bool:
    """Floats and datetimes are left out, since they are mostly the time at which the spider started."""
    if isinstance(value, list | tuple | set):
        return all(map(_is_plain, value))
    return isinstance(value, str | int) or type(value) is date
