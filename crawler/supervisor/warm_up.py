"""Does once, before forking, what each site would otherwise do for itself."""

import gc
from importlib import import_module

from pydantic import BaseModel
from scrapy.settings import Settings
from scrapy.utils.misc import walk_modules_iter

from crawler import urls
from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.config.types import Model
from crawler.documents.page import Page
from crawler.downloader.handlers.tls import tls_context
from crawler.loaders.reader import compile_site
from crawler.queue.starts import Start
from crawler.runs.plan import Plan
from crawler.spiders.site import SiteSpider
from crawler.store import presence
from crawler.tasks import Kind, Link

_COMPONENTS = "DOWNLOADER SCHEDULER STATS_CLASS LOG_FORMATTER REQUEST_FINGERPRINTER_CLASS TWISTED_DNS_RESOLVER"
_URL = "https://www.example.com/"
_SITE = f"""
start: {_URL}
http: {{delay: 0.5, robots: true, retries: 2}}
pages:
  list:
    rows: li
    fields:
      name: a::text
      link: {{css: a, type: url}}
      price: {{css: b, type: price}}
      stock: {{css: i, type: int}}
      added: {{css: time, type: date}}
    next: a.next
"""
_HTML = b"<ul><li><a href=/1>Lamp</a><b>$1,299.50</b><i>3 in stock</i><time>2020-01-31</time></ul>"


def warm_up(settings: Settings) -> None:
    """It runs none of the user's code, and leaves nothing open."""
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
    _read_a_page()
    tls_context(True)
    urls.registered_domain(urls.host(_URL))  # loads the list of public suffixes
    presence.tidy()
    gc.freeze()  # a collection in a child would copy every page that it touches
    gc.enable()


def _read_a_page() -> None:
    """The YAML parser, selectors and conversions compile their regular expressions on first use."""
    loaded = load_site(SiteFile("warm_up", "warm_up", _SITE), Catalog(""))
    task = Plan(loaded.site).start_task(Start(Link(_URL, "list", Kind.START), {}))
    compile_site(loaded)["list"].read(Page(_URL, _HTML), task)


def _build(model: type[BaseModel]) -> None:
    model.model_rebuild()
    for subclass in model.__subclasses__():
        _build(subclass)
