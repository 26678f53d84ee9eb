"""Chromium, found and started through scrapy-playwright, with no network of its own."""

import asyncio
import logging
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from scrapy.settings import BaseSettings, Settings
from scrapy.utils.misc import load_object

from crawler.config.load import LoadedSite
from crawler.config.site import Site
from crawler.downloader.errors import RunError
from crawler.errors import InputError

if TYPE_CHECKING:
    from playwright.async_api import Browser

# The headless shell is Chromium without its window, and draws a page for much less.
_PROGRAMS = (
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
# A page's requests are answered by our downloader. Whatever else Chromium tries finds no host, by name or by number.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_V8_FLAGS = (
    "--no-script-streaming",  # which parses a script again while V8 has it compiled from the last page
    # Optimised code is thrown away with its page, so it pays only for very hot functions.
    "--invocation-count-for-maglev=30000",
    "--invocation-count-for-turbofan=200000",
    # The last page's garbage is collected sooner. Tighter limits slow heavy pages several times over.
    "--max-semi-space-size=8",
    "--heap-growing-percent=50",
)
# Chromium is tuned for one who watches a page for minutes. Nobody watches ours, and they last a second.
_LESS_WORK = (
    f"--js-flags={' '.join(_V8_FLAGS)}",
    "--enable-features=RenderDocument:level/crashed-frame",  # the next page keeps the frame and its compositor
)
_DRIVER_OPTIONS = "--max-semi-space-size=1"
"""For Playwright's Node.js, which would take 35 MB more for its young objects."""
_OWN_BROWSER_SETTINGS = ("PLAYWRIGHT_CDP_URL", "PLAYWRIGHT_CONNECT_URL", "PLAYWRIGHT_BROWSER_PROVIDER")

logger = logging.getLogger(__name__)


def rendering_key(site: Site) -> tuple[str, ...] | None:
    """The first place in the site file that asks for Chromium."""
    keys = (("pages", name, "render") for name, page in site.pages.items() if page.render)
    return next(keys, ("login", "render") if site.login and site.login.render else None)


def check_browser(loaded: LoadedSite, settings: BaseSettings) -> None:
    """Raises InputError where the site has a rendered page type and this machine cannot render."""
    if (path := rendering_key(loaded.site)) is None:
        return
    if find_spec("scrapy_playwright") is None:
        mend = "the browser extra; in Sitewright's folder, run: pip install '.[browser]'"
    elif not _is_chosen_by_user(settings) and find_chromium() is None:
        mend = "Chromium; put it on PATH (apt install chromium-headless-shell), or run: playwright install chromium"
    else:
        return
    place, key = loaded.document.place(path)
    raise InputError(f"{place}: {key}: this needs {mend}")


def _is_chosen_by_user(settings: BaseSettings) -> bool:
    options = settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
    return any(map(settings.get, _OWN_BROWSER_SETTINGS)) or "executable_path" in options or "channel" in options


@cache
def find_chromium() -> str | None:
    if on_path := next(filter(None, map(shutil.which, _PROGRAMS)), None):
        return on_path
    with ThreadPoolExecutor(1) as thread:  # Playwright's blocking API refuses a thread that has an event loop
        own = thread.submit(_playwrights_own).result()
    return own if os.path.isfile(own) else None


def _playwrights_own() -> str:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return playwright.chromium.executable_path


@contextmanager
def _default_variable(name: str, value: str) -> Iterator[None]:
    """Sets it in the environment for a while, unless the user has."""
    if name in os.environ:
        yield
        return
    os.environ[name] = value
    try:
        yield
    finally:
        os.environ.pop(name, None)


class Chromium:
    """One browser for the crawl, started on first use and again after a crash."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._provider: Any = None
        self._options: dict[str, Any] = {}
        self._browser: Browser | None = None
        self._starting = asyncio.Lock()

    async def running(self) -> "Browser":
        from playwright.async_api import Error

        async with self._starting:
            if self._provider is None:
                await self._start_provider()
            if self._browser is None or not self._browser.is_connected():
                try:
                    self._browser = await self._launch()
                except Error as error:
                    raise RunError(f"Chromium cannot be started: {error.message.splitlines()[0]}") from None
            return self._browser

    async def _start_provider(self) -> None:
        from scrapy_playwright.handler import DEFAULT_BROWSER_PROVIDER, Config

        config = Config.from_settings(self._settings)
        options = self._options = config.launch_options
        options["args"] = [*_LESS_WORK, *options.get("args", ()), *_NO_NETWORK]  # of two alike, the later counts
        options.setdefault("handle_sigint", False)
        if not _is_chosen_by_user(self._settings):
            options["executable_path"] = find_chromium()
        provider = load_object(self._settings["PLAYWRIGHT_BROWSER_PROVIDER"] or DEFAULT_BROWSER_PROVIDER)(config)
        with _default_variable("NODE_OPTIONS", _DRIVER_OPTIONS):
            await provider.start()
        self._provider = provider

    async def _launch(self) -> Any:
        from playwright.async_api import Error

        # Playwright leaves the sandbox off unless asked. It cannot work for root, nor in some containers.
        if "chromium_sandbox" not in self._options and not (hasattr(os, "geteuid") and os.geteuid() == 0):
            self._options["chromium_sandbox"] = True
            try:
                return await self._provider.launch_browser()
            except Error:
                self._options["chromium_sandbox"] = False
                logger.warning("Chromium does not start with its sandbox here; trying without")
        return await self._provider.launch_browser()

    async def close(self) -> None:
        try:
            if self._browser and self._browser.is_connected():
                await self._browser.close()
        finally:
            if self._provider:
                await self._provider.close()
