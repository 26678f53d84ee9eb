"""What a site wraps its content in: made-up markup, or real pages with a slot for the content."""

import gzip
import random
import re
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from benchmarks import swde

_CLASSES = "top bar brand menu crumb wrap side promo foot legal links search cart help news social".split()  # noqa: SIM905


@dataclass(frozen=True)
class Frame:
    before: str
    after: str
    """`before` has `\\0` in the place of the title."""

    def around(self, title: str, content: str) -> str:
        return self.before.replace("\0", title, 1) + content + self.after


@dataclass(frozen=True)
class Theme:
    frames: list[Frame]
    """One for each page, since real pages of one type differ."""
    bare: Frame
    """The header and footer alone, as on an error page."""

    def page(self, path: str, title: str, content: str) -> str:
        return self.frames[crc32(path.encode()) % len(self.frames)].around(f"{title} | Northgate", content)


def made_up(dice: random.Random) -> Theme:
    prefix, size = (
        dice.choice(("site", "ui", "wp", "c", "app", "lay", "my")) + dice.choice("abcdefgh"),
        dice.choice((0, 3, 8)),
    )

    def blocks() -> str:
        return "".join(f'<div class="{prefix}-{name}">{name.title()}</div>' for name in dice.sample(_CLASSES, size))

    head, foot = f"<!doctype html><html><head><title>\0</title></head><body>{blocks()}", f"{blocks()}</body></html>"
    frames = [
        Frame(f'{head}<main class="{prefix}-main"><section class="{prefix}-body">', f"</section>{extra}</main>{foot}")
        for extra in ("", "", f'<aside class="{prefix}-related">Related</aside>')
    ]
    return Theme(frames, Frame(head, foot))


def real_themes(data: Path) -> list[Theme]:
    """Each SWDE site's ten pages, and the smaller news pages."""
    themes = [_theme([page.body for page in pages]) for _, pages in swde.sites(data / "swde")]
    articles = (gzip.decompress(path.read_bytes()) for path in sorted((data / "articles").glob("*.gz")))
    return themes + [_theme([body]) for body in articles if len(body) < 70_000]


def _theme(bodies: list[bytes]) -> Theme:
    frames = list(map(_frame, bodies))
    before, after = frames[0].before, frames[0].after
    body = before.lower().find("<body")
    header = before[: _tag_near(before, (body + len(before)) // 2)]
    return Theme(frames, Frame(header, after[_tag_near(after, len(after) * 2 // 3) :]))


def _frame(body: bytes) -> Frame:
    """The page's own h1 is renamed, so that the first one is the content's, and links stay on the made-up site."""
    html = re.sub(r"(?i)(</?)h1\b", r"\1h3", body.decode(errors="replace").replace("\0", ""))
    html = re.sub(r"(?is)<(script|noscript|textarea|style)\b.*?</\1>|<!--.*?-->|<(?:\?xml|base\b).*?>", "", html)
    html = re.sub(r"(?is)<title.*?</title>", "<title>\0</title>", html, count=1)
    start = max(0, html.lower().find("<body"))
    slot = _tag_near(html, start + (len(html) - start) * 2 // 5)
    return Frame(html[:slot], html[slot:])


def _tag_near(html: str, position: int) -> int:
    found = html.find("<div", position)
    return found if found >= 0 else len(html)
