"""Which elements a page hides by its own `<style>` and `style`, on every screen. Linked style sheets are not read."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from turbohtml import Element

from crawler.config.selectors import is_standard_css, outline

_ZERO = re.compile(r"0[a-z%]*")
_FAR_OFF = re.compile(r"-\d{4,}px|-\d{3,}r?em")
_HIDING_VALUES = {
    "display": re.compile("none"),
    "visibility": re.compile("hidden|collapse"),
    **dict.fromkeys(("font-size", "opacity"), _ZERO),
    **dict.fromkeys(("left", "top"), _FAR_OFF),
}
_DECLARATION = re.compile(rf"(?<![\w-])({'|'.join(_HIDING_VALUES)})\s*:([^;!]*)(!\s*important)?")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_PIECE = re.compile(r"([^{}]*+)([{}]|\Z)")
_ON_EVERY_SCREEN = re.compile(r"@media\s+(?:only\s+)?(?:screen|all)|@layer\b.*", re.I | re.S)
_IN_PRINT = re.compile(r"@media\s+(?:only\s+)?print\b[^,]*", re.I)
_INLINE = (1_000_000, 0, 0)


class _Rule(NamedTuple):
    """Sorts as the cascade does."""

    is_important: bool
    specificity: tuple[int, int, int]
    order: int
    selector: str
    property: str
    hides: bool


class _Sheet:
    def __init__(self, css: str) -> None:
        self._css = css
        self._hiding = list(_rules(css, hiding=True))
        self.may_hide = ",".join(["[style]", *dict.fromkeys(rule.selector for rule in self._hiding)])

    @cached_property
    def _showing(self) -> list[_Rule]:
        """They are many, and seldom needed."""
        return list(_rules(self._css, hiding=False))

    def hides(self, element: Element) -> bool:
        rules = list(_declarations(element.attr("style") or ""))
        rules += [rule for rule in self._hiding if element.matches(rule.selector)]
        names = {rule.property for rule in rules if rule.hides}
        if element.select_one("*"):  # `font-size: 0` on a wrapper only closes the gaps between its children
            names.discard("font-size")
        if not names:
            return False
        rules += [rule for rule in self._showing if rule.property in names and element.matches(rule.selector)]
        return any(max(rule for rule in rules if rule.property == name).hides for name in names)


_sheet = lru_cache(maxsize=8)(_Sheet)  # a site's pages share their styles


def hidden_in(element: Element, css: str) -> set[Element]:
    sheet = _sheet(css)
    return set(filter(sheet.hides, element.select(sheet.may_hide)))


def _rules(css: str, *, hiding: bool) -> Iterator[_Rule]:
    """A rule for some screens only may show an element, but never hides one."""
    opened: list[str] = []
    for piece in _PIECE.finditer(_COMMENT.sub("", css)):
        if piece[2] == "{":
            opened.append(piece[1].rpartition(";")[2].strip())
        elif opened:
            selectors = opened.pop()
            declared = [one for one in _declarations(piece[1], piece.start()) if one.hides == hiding]
            if not declared or any(map(_IN_PRINT.fullmatch, opened)):
                continue
            if hiding and not all(map(_ON_EVERY_SCREEN.fullmatch, opened)):
                continue
            for part in re.finditer("[^,]+", outline(selectors)):
                if is_standard_css(selector := selectors[part.start() : part.end()].strip()):
                    yield from (one._replace(selector=selector, specificity=_specificity(selector)) for one in declared)


def _declarations(block: str, start: int = 0) -> Iterator[_Rule]:
    """As those of a `style` attribute."""
    for found in _DECLARATION.finditer(block.lower()):
        hides = bool(_HIDING_VALUES[found[1]].fullmatch(found[2].strip()))
        yield _Rule(bool(found[3]), _INLINE, start + found.start(), "", found[1], hides)


def _specificity(selector: str) -> tuple[int, int, int]:
    """Every pseudo-class counts as one class, whatever it holds."""
    plain = outline(re.sub(r"\[[^\]]*\]", ".a", selector))
    return plain.count("#"), plain.count(".") + plain.count(":"), len(re.findall(r"(?:^|[\s>+~])[a-zA-Z]", plain))
