import asyncio
import os
import sys
from urllib.parse import urlsplit

from crawlee import ConcurrencySettings, Request, service_locator
from crawlee.crawlers import ParselCrawler
from crawlee.request_loaders import ThrottlingRequestManager
from crawlee.storage_clients import MemoryStorageClient
from crawlee.storages import RequestQueue

from benchmarks.peers import by_hand


async def queue_with_delay(starts, delay):
    hosts = [urlsplit(start).hostname for start in starts]
    queue = ThrottlingRequestManager(await RequestQueue.open(), domains=hosts, request_manager_opener=RequestQueue.open)
    for start in starts:
        queue.set_crawl_delay(start, delay)
    return queue


async def main(job, output, starts):
    at_once = by_hand.CONCURRENCY
    delay = float(os.environ.get("DELAY", 0))
    service_locator.set_storage_client(MemoryStorageClient())
    crawler = ParselCrawler(
        request_manager=await queue_with_delay(starts, delay) if delay else None,
        use_session_pool=False,
        configure_logging=False,
        concurrency_settings=ConcurrencySettings(
            min_concurrency=at_once, desired_concurrency=at_once, max_concurrency=at_once
        ),
    )
    seen = set(starts)

    @crawler.router.handler("catalogue")
    async def read_list(context):
        cards, onward = by_hand.read_list(context.selector.root, context.request.url)
        requests = [Request.from_url(url, label="catalogue") for url in onward]
        requests += [Request.from_url(url, label="product", user_data={"title": title}) for url, title in cards]
        await context.add_requests(requests)

    @crawler.router.handler("product")
    async def read_product(context):
        request = context.request
        by_hand.write(output, by_hand.read_product(context.selector.root, request.url, request.user_data["title"]))

    @crawler.router.handler("domain")
    async def read_page(context):
        by_hand.write(output, item := by_hand.read_page(context.selector.root, context.request.url))
        if found := by_hand.unseen_pages(item, starts[0], seen):
            await context.add_requests([Request.from_url(url, label="domain") for url in found])

    await crawler.run([Request.from_url(start, label=job) for start in starts])


if __name__ == "__main__":
    with open(sys.argv[2], "w") as file:
        asyncio.run(main(sys.argv[1], file, sys.argv[3:]))
