"""The React shop with Crawlee's PlaywrightCrawler, which is told to leave pictures alone."""

import asyncio
import json
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import PlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main(url, output, browser, delay):
    pace = {"max_tasks_per_minute": 60 / delay} if delay else {}
    crawler = PlaywrightCrawler(
        storage_client=MemoryStorageClient(),
        browser_launch_options={"executable_path": browser, "chromium_sandbox": False},
        fingerprint_generator=None,
        configure_logging=False,
        concurrency_settings=ConcurrencySettings(min_concurrency=4, desired_concurrency=4, max_concurrency=4, **pace),
    )

    @crawler.pre_navigation_hook
    async def leave_pictures(context):
        await context.block_requests(url_patterns=[".jpg"])

    @crawler.router.default_handler
    async def read_list(context):
        await context.page.wait_for_selector(".product")
        await context.enqueue_links(selector=".product a", label="product")
        await context.enqueue_links(selector="a.next")

    @crawler.router.handler("product")
    async def read_product(context):
        name = await context.page.text_content("h1")
        print(json.dumps({"name": name, "price": await context.page.text_content(".price")}), file=output)

    await crawler.run([url])


if __name__ == "__main__":
    with open(sys.argv[2], "w") as file:
        asyncio.run(main(sys.argv[1], file, sys.argv[3], float(sys.argv[4])))
