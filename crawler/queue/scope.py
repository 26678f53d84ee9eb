"""Which links are followed. A scope root, such as `domain:example.com`, names what is in scope from one start URL."""

import re
from collections import Counter
from fnmatch import translate

from crawler import urls
from crawler.config.scope import Scope
from crawler.loaders.processors import regex_test
from crawler.tasks import Kind

_MEDIA = frozenset(
    """7z aac ai aif aiff apk asf avi avif bat bin bmp bz2 cab css csv deb dmg doc docx dotx drw eot eps epub exe flac
    flv gif gz heic ico ics iso jar jpeg jpg js m4a m4v mid mkv mobi mov mp3 mp4 mpeg mpg msi odg odp ods odt ogg ogv
    otf pdf png pps ppt pptx ps psd rar rpm rtf svg swf tar tgz tif tiff ttf wav webm webp whl wma wmv woff woff2 xls
    xlsx xz zip zst""".split()  # noqa: SIM905
)
_MOST_REPEATS = 3


class ScopeRules:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._allowed = [regex_test(pattern) for pattern in scope.allow]
        patterns = scope.strip_query if isinstance(scope.strip_query, tuple) else ()
        self._unwanted_param = re.compile("|".join(map(translate, patterns))).match if patterns else None

    def root_of(self, start_url: str) -> str:
        within, _, count = self._scope.within.partition(":")
        host = urls.host(start_url)
        directories = urls.path(start_url).split("/")[1:-1]
        if within == "directory" or (within == "auto" and directories):
            kept = directories[: int(count)] if count else directories
            return "directory:" + "/".join([host.removeprefix("www."), *kept, ""])
        if within in ("any", "host"):
            return "any:" if within == "any" else f"host:{host}"
        subdomain, name, _ = urls.split_host(host)
        if within == "name":
            return f"name:{name}"
        if within == "auto" and subdomain not in ("", "www"):
            return f"under:{host.removeprefix('www.')}"
        if within == "subdomain" and int(count):
            labels = subdomain.split(".") if subdomain else []
            if len(labels) < int(count):
                return f"host:{host}"
            return "under:" + ".".join([*labels[-int(count) :], urls.registered_domain(host)])
        return f"domain:{urls.registered_domain(host)}"

    def is_within(self, url: str, scope_root: str) -> bool:
        """Whether a link or redirect may lead there."""
        if any(part in url for part in self._scope.block):
            return False
        kind, _, place = scope_root.partition(":")
        host = urls.host(url)
        if host in self._scope.hosts or kind == "any":
            return True
        if kind == "directory":
            return f"{host.removeprefix('www.')}{urls.path(url)}/".startswith(place)
        if host == place:
            return True
        if kind == "name":
            return urls.split_host(host)[1] == place
        if kind == "host" or not host.endswith("." + place):
            return False
        return kind == "under" or urls.registered_domain(host) == place

    def clean(self, url: str, kind: Kind) -> str:
        if self._scope.strip_fragment or kind == Kind.FILE:
            url = url.partition("#")[0]
        if "?" not in url or kind in (Kind.START, Kind.SITEMAP, Kind.FILE):
            return url
        if self._unwanted_param:
            return urls.without_params(url, self._unwanted_param)
        # The query is what tells the pages of a list apart.
        return urls.without_params(url, lambda name: True) if self._scope.strip_query and kind != Kind.NEXT else url

    def admits(self, url: str, scope_root: str, depth: int, *, any_link: bool = False) -> bool:
        """Whether a link is followed. `any_link` says that it comes from `follow: all`."""
        scope = self._scope
        if scope.max_depth is not None and depth > scope.max_depth:
            return False
        if scope.max_path_depth is not None and len(urls.path_segments(url)) > scope.max_path_depth:
            return False
        if not self.is_within(url, scope_root) or (self._allowed and not any(allows(url) for allows in self._allowed)):
            return False
        is_media = any_link and scope.skip_media and urls.path(url).rpartition(".")[2].lower() in _MEDIA
        return not (is_media or (any_link and _is_endless(url)))


def _is_endless(url: str) -> bool:
    """A relative link on a page that answers at any path, or each page's address inside the next one's."""
    if "%252525" in url:
        return True
    if url.count("/") < 3 + _MOST_REPEATS:
        return False
    names = Counter(name for name in urls.path_segments(url) if len(name) > 2 or not name.isdigit())
    return max(names.values(), default=0) > _MOST_REPEATS
