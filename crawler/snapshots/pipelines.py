"""Whether a project has item pipelines of its own."""

from scrapy.settings import BaseSettings


def has_own_pipelines(settings: BaseSettings) -> bool:
    """A replay runs none, and so must leave alone the values that they may have made."""
    pipelines = settings.getdict("ITEM_PIPELINES").items()
    return any(order is not None and "StorePipeline" not in str(name) for name, order in pipelines)
