"""What the fork server imports once, for all workers."""

from importlib import import_module

from scrapy.settings import Settings

from crawler.supervisor.warm_up import warm_up

for name in (
    "authoring.repair.site",
    "console.workers.pointing.process",
    "console.workers.showing",
    "console.workers.site_work",
    "snapshots.replay",
):
    import_module(f"crawler.{name}")
_settings = Settings()
_settings.setmodule("crawler.settings")
warm_up(_settings)
