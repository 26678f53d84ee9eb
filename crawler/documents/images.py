"""The address of an image as a browser ends up showing it, once its lazy loader has run."""

import re

from turbohtml import Element

_LAZY = (
    "data-src", "data-lazy-src", "data-original", "data-lazy", "data-lazyload", "data-original-src", "data-echo",
    "data-cfsrc", "data-flickity-lazyload",
)  # fmt: skip
_LAZY_SETS = ("data-srcset", "data-lazy-srcset")
_PLACEHOLDER = re.compile(
    r"^\s*(?:$|data:|about:|#)|(?:^|[/_.-])(?:blank|spacer|pixel|1x1|transparent|placeholder|lazy(?:load)?|loading|loader)"
    r"(?:[_-]?(?:\d+|\d+x\d+|image|img))?\.(?:gif|png|svg|jpe?g|webp)(?:$|\?)",
    re.I,
)
_LOADERS_NAME = re.compile(r"(?!.*(?:fallback|error|default|placeholder))\w+-[\w-]*(?:src|img|image|url)")
_CANDIDATE = re.compile(r"[\s,]*(\S*[^\s,])(?:,+|\s+(\d+(?:\.\d+)?)?[^,]*|$)")


def image_url(element: Element) -> str | None:
    """For an element that shows no image or frame, just its src."""
    if element.tag == "picture":
        element = element.select_one("img") or element.select_one("source") or element
    source = element.attr("src")
    if element.tag not in ("img", "source", "iframe", "video", "amp-img"):
        return source
    for name in _LAZY:
        if (lazy := element.attr(name)) and _is_address(lazy):
            return lazy
    if lazy := _largest(element, _LAZY_SETS):
        return lazy
    if source and not _PLACEHOLDER.search(source):
        return source
    return _largest(element, ("srcset",)) or _from_neighbours(element) or _from_any_loader(element) or source


def _from_any_loader(image: Element) -> str | None:
    """There are more loaders than anyone can list, but their attributes are named alike."""
    for name in image.attrs:
        if _LOADERS_NAME.fullmatch(name) and (text := image.attr(name)) and _is_address(text):
            return text
    return None


def _is_address(text: str) -> bool:
    """Some loaders keep a switch in these attributes, or a pattern such as `lamp_{width}.jpg`."""
    return ("/" in text or "." in text) and "{" not in text and not _PLACEHOLDER.search(text)


def _largest(element: Element, names: tuple[str, ...]) -> str | None:
    candidates = [found for name in names if (listed := element.attr(name)) for found in _CANDIDATE.findall(listed)]
    sizes = {url: float(size or 1) for url, size in candidates if _is_address(url)}
    return max(sizes, key=sizes.__getitem__, default=None)


def _from_neighbours(image: Element) -> str | None:
    """Its picture's sources, or the copy that stands beside it for readers without scripts."""
    if picture := image.closest("picture"):
        for source in picture.select("source"):
            if url := _largest(source, (*_LAZY_SETS, "srcset")):
                return url
    copies = image.xpath("following-sibling::*[1][self::noscript]//img/@src")
    return str(copies[0]) if isinstance(copies, list) and copies else None
