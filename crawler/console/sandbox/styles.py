"""A page's styles, with all that they refer to written into them."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from enum import IntEnum

from crawler import urls

_MOST_IMPORTS_DEEP = 3
_MOST_INLINED_BYTES = 24 * 1024**2
_URL = r"""url\(\s*(?:"([^"]*)"|'([^']*)'|([^)"'\s]*))\s*\)"""
_REFERENCE = re.compile(
    rf"""/\*.*?(?:\*/|\Z)|(@import\s*(?:{_URL}|"([^"]*)"|'([^']*)')([^;{{}}]*);?)|{_URL}""", re.I | re.S
)
_OLDER_FONT = re.compile(r"\.(?:eot|ttf|otf)(?:$|[?#])", re.I)


class Need(IntEnum):
    """The order in which assets are fetched."""

    SHEET = 0
    PICTURE = 1
    ORNAMENT = 2
    """A font or background. A sheet names many that the page does not use."""


@dataclass(frozen=True)
class Asset:
    url: str
    """After redirects."""
    media_type: str
    body: bytes


@dataclass
class Assets:
    """What has been fetched. What is asked for and is not here is noted as wanted."""

    fetched: dict[str, Asset | None] = field(default_factory=dict)
    wanted: dict[str, Need] = field(default_factory=dict)
    inlined_bytes: int = 0
    """A picture that a page uses a thousand times is written as often."""

    def data_url(self, address: str, base: str, need: Need = Need.PICTURE) -> str:
        """Empty where there is nothing to show."""
        if address.lstrip()[:5].lower() == "data:":
            return address.strip()
        if (asset := self._take(address, base, need)) is None:
            return ""
        return f"data:{asset.media_type};base64,{b64encode(asset.body).decode()}"

    def sheet(self, address: str, base: str, depth: int = 0) -> str:
        asset = self._take(address, base, Need.SHEET) if depth <= _MOST_IMPORTS_DEEP else None
        return self.css(asset.body.decode("utf-8-sig", "replace"), asset.url, depth) if asset else ""

    def css(self, text: str, base: str, depth: int = 0) -> str:
        """A reference that is spelt too oddly to be seen here is refused by the frame's content security policy."""

        def inline(found: re.Match[str]) -> str:
            if found[0].startswith("/*"):
                return "/**/"
            address = next(filter(None, (*found.groups()[1:6], *found.groups()[7:])), "")
            if found[1]:
                inner = self.sheet(address, base, depth + 1)
                media = found[7].strip()
                return f"@media {media} {{{inner}}}" if media and not media.startswith("layer") else inner
            if address.startswith(("#", "data:")):
                return found[0]
            data = "" if _OLDER_FONT.search(address) else self.data_url(address, base, Need.ORNAMENT)
            return f'url("{data or "data:,"}")'

        return _REFERENCE.sub(inline, text)

    def _take(self, address: str, base: str, need: Need) -> Asset | None:
        url = (urls.resolve(base, address) or "").partition("#")[0] if address.strip() else ""
        if url and url not in self.fetched:
            self.wanted.setdefault(url, need)
        asset = self.fetched.get(url)
        is_sheet = need == Need.SHEET
        if asset is None or (asset.media_type == "text/css") != is_sheet or self.inlined_bytes > _MOST_INLINED_BYTES:
            return None
        self.inlined_bytes += len(asset.body)
        return asset
