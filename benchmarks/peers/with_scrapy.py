"""Stock Scrapy as its manual teaches: ItemLoader, LinkExtractor and a JSON Lines feed."""

import os
import sys

from itemloaders.processors import Identity, Join, MapCompose, TakeFirst
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader

CONCURRENCY = 32


def collapse(text):
    return " ".join(text.split()) or None


class ProductLoader(ItemLoader):
    default_item_class = dict
    default_input_processor = MapCompose(collapse)
    default_output_processor = TakeFirst()
    price_in = MapCompose(lambda text: float(text.replace(",", "")))
    stock_in = MapCompose(int)
    rating_in = MapCompose(float)
    tags_out = Identity()
    description_out = Join()


class PageLoader(ItemLoader):
    default_item_class = dict
    default_input_processor = MapCompose(collapse)
    default_output_processor = TakeFirst()
    links_out = Identity()
    text_out = Join()


class Catalogue(Spider):
    name = "catalogue"

    def parse(self, response):
        yield from response.follow_all(css="a.next")
        for link in response.css("li.card a.name"):
            yield response.follow(link, self.parse_product, cb_kwargs={"title": link.css("::text").get()})

    def parse_product(self, response, title):
        loader = ProductLoader(response=response)
        loader.add_value("title", title)
        loader.add_css("brand", ".brand a::text")
        loader.add_css("sku", ".sku::text", re=r"[A-Z]+-\d+")
        loader.add_css("price", ".price::text", re=r"[\d,.]+")
        loader.add_css("stock", ".stock::text", re=r"\d+")
        loader.add_css("rating", ".rating::attr(data-score)")
        loader.add_css("added", "time.added::attr(datetime)")
        loader.add_value("image", response.urljoin(response.css("img.photo::attr(src)").get()))
        loader.add_css("tags", "a.tag::text")
        loader.add_css("description", ".description ::text")
        yield loader.load_item()


class Domain(Spider):
    name = "domain"
    extractor = LinkExtractor(deny_extensions=[])

    def parse(self, response):
        links = list(dict.fromkeys(link.url.partition("#")[0] for link in self.extractor.extract_links(response)))
        loader = PageLoader(response=response)
        loader.add_value("url", response.url)
        loader.add_css("title", "head > title::text")
        loader.add_css("description", "meta[name=description]::attr(content)")
        loader.add_css("language", "html::attr(lang)")
        loader.add_value("links", links)
        loader.add_xpath("text", "//body//text()[not(parent::script or parent::style)]")
        yield loader.load_item()
        for url in links:
            if url.startswith(self.start_urls[0]) and url.endswith((".html", "/")):
                yield Request(url)


if __name__ == "__main__":
    job, output, *starts = sys.argv[1:]
    settings = {
        "CONCURRENT_REQUESTS": CONCURRENCY,
        "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY,
        "LOG_LEVEL": "INFO",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "FEEDS": {output: {"format": "jsonlines", "mode": "overwrite"}},
    }
    if delay := float(os.environ.get("DELAY", 0)):
        settings |= {
            "DOWNLOAD_DELAY": delay,
            "DOWNLOAD_DELAY_JITTER": 0,
            "ROBOTSTXT_OBEY": True,
            "CONCURRENT_REQUESTS": 4 * len(starts),  # so that no host is left idle for want of a place
        }
    process = AsyncCrawlerProcess(settings)
    process.crawl(Catalogue if job == "catalogue" else Domain, start_urls=starts)
    process.start()
