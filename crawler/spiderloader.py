"""Makes every site file a spider name, beside any spiders of `SPIDER_MODULES`."""

import sys

from scrapy import Spider
from scrapy.settings import BaseSettings
from scrapy.spiderloader import SpiderLoader

from crawler.errors import InputError, StoreError

_LISTING_PATIENCE = 5


class SiteLoader(SpiderLoader):
    def __init__(self, settings: BaseSettings) -> None:
        super().__init__(settings)
        self._settings = settings

    def is_python_spider(self, name: str) -> bool:
        return name in super().list()

    def load(self, spider_name: str) -> type[Spider]:
        if self.is_python_spider(spider_name):
            return super().load(spider_name)
        from crawler.runs.site_files import catalog_of
        from crawler.spiders.site import SiteSpider

        if spider_name != SiteSpider.name:
            try:
                catalog_of(self._settings).find(spider_name)
            except InputError as error:
                raise KeyError(str(error)) from None
        return type("SiteSpider", (SiteSpider,), {"name": spider_name})

    def list(self) -> list[str]:
        """No site file is parsed, so a broken one costs the others nothing."""
        from crawler.config.catalog import Catalog
        from crawler.runs.site_files import catalog_of

        try:
            names = catalog_of(self._settings, _LISTING_PATIENCE).names()
        except (StoreError, InputError) as error:
            print(f"Sites kept in the store are not listed: {error}", file=sys.stderr)
            names = Catalog(self._settings["CRAWLER_SITES"]).names()
        return sorted({*super().list(), *names, "site"})
