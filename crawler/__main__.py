"""`sitewright COMMAND` is `scrapy COMMAND`, in a folder that need not be a Scrapy project."""

import gc
import os
import sys


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"], ["--version"], ["version"]):
        from crawler.overview import overview, version_line

        print(version_line() if "version" in "".join(sys.argv[1:]) else overview())
        return
    gc.disable()  # imports make much that stays, and little to collect
    from scrapy.cmdline import execute

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    if "SCRAPY_SETTINGS_MODULE" not in os.environ:
        os.environ["SCRAPY_SETTINGS_MODULE"] = _settings()
    execute()


def _settings() -> str:
    """The folder's own, unless they are those of another project, which lack Sitewright's commands."""
    from importlib import import_module
    from pathlib import Path

    from crawler.folder_settings import settings_module

    module = settings_module(Path.cwd())
    if not module:
        return "crawler.settings"
    names = vars(import_module(module))
    if names.get("COMMANDS_MODULE") == "crawler.commands":
        return module
    ignored = [name for name in names if name.startswith("CRAWLER_")]
    if ignored and "crawler.addon.Sitewright" not in names.get("ADDONS", ()):
        advice = "begin it with `from crawler.settings import *`"
        print(f"The settings module '{module}' is not used, though it sets {ignored[0]}; {advice}.", file=sys.stderr)
    return "crawler.settings"


if __name__ == "__main__":
    main()
