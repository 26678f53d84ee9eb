"""The React shop with scrapy-playwright, which is told to leave pictures alone."""

import sys

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy_playwright.page import PageMethod


def drawn(css):
    return {"playwright": True, "playwright_page_methods": [PageMethod("wait_for_selector", css)]}


class Shop(scrapy.Spider):
    name = "shop"

    async def start(self):
        yield scrapy.Request(self.url, meta=drawn(".product"))

    def parse(self, response):
        yield from response.follow_all(css=".product a", callback=self.product, meta=drawn("h1"))
        yield from response.follow_all(css="a.next", meta=drawn(".product"))

    def product(self, response):
        yield {"name": response.css("h1::text").get(), "price": "".join(response.css(".price::text").getall())}


if __name__ == "__main__":
    url, output, browser, delay = sys.argv[1:]
    process = AsyncCrawlerProcess(
        {
            "DOWNLOAD_HANDLERS": {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"},
            "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": browser},
            "PLAYWRIGHT_ABORT_REQUEST": lambda request: request.resource_type == "image",
            "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
            "DOWNLOAD_DELAY": float(delay),
            "FEEDS": {output: {"format": "jsonlines"}},
            "LOG_LEVEL": "WARNING",
            "TELNETCONSOLE_ENABLED": False,
        }
    )
    process.crawl(Shop, url=url)
    process.start()
