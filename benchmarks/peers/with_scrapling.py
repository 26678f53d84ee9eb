import logging
import sys

from scrapling.fetchers import FetcherSession
from scrapling.spiders import Request, Spider

from benchmarks.peers import by_hand


def main(job, output, starts):
    seen = set(starts)

    class Job(Spider):
        name = job
        start_urls = tuple(starts)
        concurrent_requests = by_hand.CONCURRENCY
        logging_level = logging.ERROR

        def configure_sessions(self, manager):
            manager.add("default", FetcherSession(impersonate=None, stealthy_headers=False))

        async def parse(self, response):
            if response.status != 200:
                return
            if job == "domain":
                yield (item := by_hand.read_page(response._root, response.url))
                for url in by_hand.unseen_pages(item, starts[0], seen):
                    yield Request(url)
                return
            cards, onward = by_hand.read_list(response._root, response.url)
            for url in onward:
                yield Request(url)
            for url, title in cards:
                yield Request(url, callback=self.parse_product, meta={"title": title})

        async def parse_product(self, response):
            yield by_hand.read_product(response._root, response.url, response.meta["title"])

        async def on_scraped_item(self, item):
            by_hand.write(output, item)  # giving nothing back keeps it out of memory

    Job().start()


if __name__ == "__main__":
    with open(sys.argv[2], "w") as file:
        main(sys.argv[1], file, sys.argv[3:])
