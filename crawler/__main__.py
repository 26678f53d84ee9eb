"""`sitewright COMMAND` is `scrapy COMMAND` with this project's settings, from any folder."""

import gc
import os
import sys


def main() -> None:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawler.settings")
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"], ["--version"], ["version"]):
        from crawler.overview import overview, version_line

        print(version_line() if "version" in "".join(sys.argv[1:]) else overview())
        return
    gc.disable()  # imports make much that stays, and little to collect
    from scrapy.cmdline import execute

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    execute()


if __name__ == "__main__":
    main()
