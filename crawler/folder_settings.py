"""The settings of a project's folder, for a process that is somewhere else."""

import os
import sys
from collections.abc import Mapping
from configparser import ConfigParser
from pathlib import Path
from typing import Any

from scrapy.addons import AddonManager
from scrapy.settings import Settings


def settings_of(folder: Path, overrides: Mapping[str, Any]) -> Settings:
    """As a command in that folder would have them, with paths that hold wherever this process is."""
    module = settings_module(folder)
    settings = Settings()
    settings.setmodule(module or os.environ.get("SCRAPY_SETTINGS_MODULE") or "crawler.settings", priority="project")
    settings.setdict(dict(overrides), priority="cmdline")
    AddonManager.load_pre_crawler_settings(settings)
    for name in ("CRAWLER_FILES", "CRAWLER_SITES", "CRAWLER_CONSOLE"):
        settings.set(name, within(folder, settings[name]), priority="cmdline")
    scheme, _, path = settings["CRAWLER_STORE"].partition(":///")
    if scheme == "sqlite" and path:
        settings.set("CRAWLER_STORE", f"sqlite:///{within(folder, path)}", priority="cmdline")
    return settings


def settings_module(folder: Path) -> str | None:
    """The one that its `scrapy.cfg` names. The folder's modules can then be imported."""
    config = ConfigParser()
    config.read(folder / "scrapy.cfg", encoding="utf-8")
    module = config.get("settings", "default", fallback=None)
    if module and str(folder) not in sys.path:
        sys.path.append(str(folder))
    return module


def within(folder: Path, path: str) -> str:
    return os.path.join(folder, os.path.expanduser(path))
