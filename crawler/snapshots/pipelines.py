"""Whether a project has item pipelines of its own."""

from scrapy.settings import BaseSettings
from scrapy.utils.python import global_object_name

from crawler.settings import storing


def has_own_pipelines(settings: BaseSettings) -> bool:
    """A replay runs none, and so must leave alone the values that they may have made."""
    enabled = [named for named, order in settings.getdict("ITEM_PIPELINES").items() if order is not None]
    paths = [named if isinstance(named, str) else global_object_name(named) for named in enabled]
    return any(path not in storing["ITEM_PIPELINES_BASE"] for path in paths)
