"""The text of an element that holds a number, in which digits that only touch in the source are kept apart."""

import re
from copy import deepcopy
from itertools import islice

from turbohtml import Element, Text

from crawler.config.selectors import is_standard_css
from crawler.documents.markup import text_of

_DIGIT = re.compile(r"\d")
_HIDDEN = "[hidden], .hidden:not([class*=':']), .hide, .is-hidden, .d-none:not([class*=' d-']:not([class$=' d-none']))"
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0[a-z%]*\s*(?:[;!]|$))", re.I
)
_READ_ALOUD = (
    "[class*=sr-only], [class*=visually-hidden], [class*=visuallyhidden], [class*=screen-reader], [class*=offscreen]"
)
_RAISED = "sup, sub, [style*=super]"
_NAMED_CENTS = re.compile(r"(?:(?<![a-zA-Z])|(?=[A-Z]))(?i:cents?|decimals?|fraction|sup|super(?:script)?)(?![a-z])")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_CSS_PIECE = re.compile(r"([^{}]*+)([{}]|\Z)")


def hidden_by_styles(root: Element) -> str:
    """A selector for what the page's own style sheets hide on every screen, by one class or id."""
    hidden: dict[str, bool] = {}
    for style in root.select("style:not([media]), style[media=all], style[media=screen]"):
        opened: list[str] = []
        for text, brace in _CSS_PIECE.findall(_CSS_COMMENT.sub("", style.text)):
            if brace == "{":
                opened.append(text.rpartition(";")[2])
            elif opened:
                names = opened.pop()
                hides = bool(_HIDING_STYLE.search(text))
                if (hides and not opened) or (not hides and "display" in text):
                    hidden |= {name.strip(): hides for name in names.split(",")}
    simple = (name for name, hides in hidden.items() if hides and re.fullmatch(r"[a-z]*[.#][\w-]+", name))
    return ", ".join(filter(is_standard_css, simple))


def has_parts(element: Element) -> bool:
    """Whether its digits may be spread over several elements."""
    return element.select_one("*") is not None and any(_DIGIT.search(inner.text) for inner in element.iter_elements())


def number_text(element: Element, also_hidden: str = "", *, raises: bool = True) -> str:
    """Its text without hidden digits. With `raises`, cents and footnote marks are superscripts, as in `$19⁹⁹`."""
    shown = deepcopy(element)
    styled = [inner for inner in shown.select("[style]") if _HIDING_STYLE.search(inner.attr("style") or "")]
    for hidden in (*styled, *shown.select(f"{_HIDDEN}, {also_hidden}" if also_hidden else _HIDDEN)):
        hidden.extract()
    if not _DIGIT.search(text_of(shown)):  # the whole number is in a closed tab
        shown = deepcopy(element)
    for copy in shown.select(_READ_ALOUD):
        if _DIGIT.search(copy.text):
            copy.insert_before(Text(" | "))
            copy.insert_after(Text(" | "))
    for part in shown.select(f"{_RAISED}, small, [class]") if raises else ():
        if part.tag == "sup" and part.text.strip().startswith("["):
            part.extract()
        elif _is_raised(part):
            part.text = part.text.translate(_SUPERSCRIPTS)
    return text_of(shown)


def _is_raised(part: Element) -> bool:
    text = part.text.strip()
    if not _DIGIT.search(text) or text[0] in ".,":
        return False
    nearest = [node.data for node in islice(part.preceding, 12) if isinstance(node, Text)]
    before = "".join(reversed(nearest))
    if part.matches(_RAISED):
        return bool(_DIGIT.search(before))
    is_named = part.tag == "small" or _NAMED_CENTS.search(part.attr("class") or "")
    return bool(is_named and re.fullmatch(r"\d\d", text)) and before.rstrip()[-1:].isdecimal()
