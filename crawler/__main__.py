"""`sitewright COMMAND` is `scrapy COMMAND`, in a folder that need not be a Scrapy project."""

import gc
import os
import sys
from importlib import import_module

_SETTINGS = "SCRAPY_SETTINGS_MODULE"
_OURS = "crawler.settings"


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
    _choose_settings()
    execute()


def _choose_settings() -> None:
    """Those that `scrapy.cfg` names, if they bring Sitewright's commands, or else its own."""
    from scrapy.utils.conf import init_env

    if _SETTINGS in os.environ:
        return
    init_env()
    module = import_module(os.environ.setdefault(_SETTINGS, _OURS))
    if getattr(module, "COMMANDS_MODULE", None) != "crawler.commands":
        os.environ[_SETTINGS] = _OURS


if __name__ == "__main__":
    main()
