"""`sitewright COMMAND` is `scrapy COMMAND` with this project's settings, from any folder."""

import os


def main() -> None:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawler.settings")
    from scrapy.cmdline import execute

    execute()


if __name__ == "__main__":
    main()
