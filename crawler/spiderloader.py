"""Makes every site file a spider name, beside the spiders of the sites folder and of `SPIDER_MODULES`."""

import sys

from scrapy import Spider
from scrapy.settings import BaseSettings
from scrapy.spiderloader import SpiderLoader

from crawler.config.catalog import Catalog
from crawler.errors import InputError, StoreError
from crawler.spiders.own.folder import spiders_in, spiders_left_out

_LISTING_PATIENCE = 5


class SiteLoader(SpiderLoader):
    def __init__(self, settings: BaseSettings) -> None:
        is_importing = "spiders" not in settings.getlist("CRAWLER_NOT_IMPORTED")
        super().__init__(settings if is_importing else BaseSettings())
        self._settings = settings
        self._files = Catalog(settings["CRAWLER_SITES"])
        in_folder = (spiders_in if is_importing else spiders_left_out)(self._files.folder)
        self._spiders |= in_folder.classes
        self.errors = in_folder.errors
        """By name, why a spider of the sites folder cannot be run."""

    def own_spiders(self) -> dict[str, type[Spider] | str]:
        """By name, each spider's class, or why it cannot be run."""
        return {**self._spiders, **self.errors}

    def own_spider(self, name: str) -> type[Spider] | None:
        """None where the name is a site file's, or no one's."""
        is_own = name in self._spiders or name in self.errors
        if is_own and name in self._files.names() and not self._files.is_bundled(name):
            raise InputError(f"'{name}' is both a spider and a site file in {self._files.folder}; rename one")
        if name in self.errors:
            raise InputError(self.errors[name])
        return self._spiders.get(name)

    def load(self, spider_name: str) -> type[Spider]:
        try:
            return self.own_spider(spider_name) or self._site_spider(spider_name)
        except InputError as error:
            raise KeyError(str(error)) from None

    def _site_spider(self, name: str) -> type[Spider]:
        from crawler.runs.site_files import catalog_of
        from crawler.spiders.site import SiteSpider

        if name != SiteSpider.name:
            catalog_of(self._settings).find(name)
        return type("SiteSpider", (SiteSpider,), {"name": name})

    def list(self) -> list[str]:
        """No site file is parsed, so a broken one costs the others nothing."""
        from crawler.runs.site_files import catalog_of

        try:
            names = catalog_of(self._settings, _LISTING_PATIENCE).names()
        except (StoreError, InputError) as error:
            print(f"Sites kept in the store are not listed: {error}", file=sys.stderr)
            names = self._files.names()
        return sorted({*self._spiders, *self.errors, *names, "site"})
