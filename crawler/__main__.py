"""`sitewright COMMAND` is `scrapy COMMAND` with this project's settings, from any folder."""

import gc
import os


def main() -> None:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawler.settings")
    gc.disable()  # imports make much that stays, and little to collect
    from scrapy.cmdline import execute

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    execute()


if __name__ == "__main__":
    main()
