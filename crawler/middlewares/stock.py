"""A stock middleware that the user has turned off turns off what does its job here."""

from scrapy.settings import BaseSettings

_STOCK = "scrapy.downloadermiddlewares."
COUNTERPARTS = {
    "RETRY_ENABLED": _STOCK + "retry.RetryMiddleware",
    "REDIRECT_ENABLED": _STOCK + "redirect.RedirectMiddleware",
    "METAREFRESH_ENABLED": _STOCK + "redirect.MetaRefreshMiddleware",
    "COOKIES_ENABLED": _STOCK + "cookies.CookiesMiddleware",
    "HTTPPROXY_ENABLED": _STOCK + "httpproxy.HttpProxyMiddleware",
    "REFERER_ENABLED": "scrapy.spidermiddlewares.referer.RefererMiddleware",
}
"""By the setting that does the same. That is left as it is, since the user's own subclass reads it too."""
ROBOTS = _STOCK + "robotstxt.RobotsTxtMiddleware"


def is_enabled(settings: BaseSettings, switch: str) -> bool:
    return settings.getbool(switch) and COUNTERPARTS[switch] not in turned_off(settings)


def turned_off(settings: BaseSettings) -> list[str]:
    """The paths of the middlewares that the user has set to None."""
    return [path for path, order in users_middlewares(settings).items() if order is None]


def users_middlewares(settings: BaseSettings) -> dict[str, int | None]:
    given = settings.getdict("DOWNLOADER_MIDDLEWARES") | settings.getdict("SPIDER_MIDDLEWARES")
    return {key if isinstance(key, str) else f"{key.__module__}.{key.__name__}": order for key, order in given.items()}
