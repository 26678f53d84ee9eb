"""Does once, before forking, what each site would otherwise do for itself."""

import gc
from importlib import import_module

from pydantic import BaseModel
from scrapy.settings import Settings
from scrapy.utils.misc import walk_modules_iter

from crawler.config.types import Model
from crawler.spiders.site import SiteSpider

_COMPONENTS = "DOWNLOADER SCHEDULER STATS_CLASS LOG_FORMATTER REQUEST_FINGERPRINTER_CLASS TWISTED_DNS_RESOLVER"


def warm_up(settings: Settings) -> None:
    """It runs none of the user's code, and opens nothing."""
    wired = settings.copy()
    SiteSpider.update_settings(wired)
    paths = [wired[name] for name in _COMPONENTS.split()] + list(wired["DOWNLOAD_HANDLERS_BASE"].values())
    for name in ("ADDONS", "EXTENSIONS_BASE", "DOWNLOADER_MIDDLEWARES_BASE"):
        paths += [path for path, order in wired.getdict(name).items() if order is not None]
    for path in paths:
        if isinstance(path, str) and path.startswith(("scrapy.", "crawler.")):
            import_module(path.rpartition(".")[0])
    list(walk_modules_iter("crawler.values"))
    _build(Model)
    gc.freeze()  # a collection in a child would copy every page that it touches


def _build(model: type[BaseModel]) -> None:
    model.model_rebuild()
    for subclass in model.__subclasses__():
        _build(subclass)
