"""The text of an element that holds a number, in which digits that only touch in the source are kept apart."""

import re
from copy import deepcopy
from itertools import islice, pairwise

from turbohtml import Element, Text

from crawler.documents.markup import BLOCK_TAGS, text_of
from crawler.documents.styles import hidden_in

_DIGIT = re.compile(r"\d")
_HIDDEN = "[hidden], .hidden:not([class*=':']), .hide, .is-hidden, .d-none:not([class*=' d-']:not([class$=' d-none']))"
_READ_ALOUD = (
    "[class*=sr-only], [class*=visually-hidden], [class*=visuallyhidden], [class*=screen-reader], [class*=offscreen]"
)
_RAISED = "sup, sub, [style*=super]"
_NAMED_CENTS = re.compile(r"(?:(?<![a-zA-Z])|(?=[A-Z]))(?i:cents?|decimals?|fraction|sup|super(?:script)?)(?![a-z])")
_SET_APART = ",".join([*sorted(BLOCK_TAGS), "del", "ins", "s", "strike", ".d-block"])
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def style_sheets(root: Element) -> str:
    """The page's own style sheets, as `number_text` takes them."""
    sheets = root.select("style:not([media]), style[media=''], style[media=all], style[media=screen]")
    return "\n".join(sheet.text for sheet in sheets)


def has_parts(element: Element) -> bool:
    """Whether its digits may be spread over several elements."""
    return element.select_one("*") is not None and any(_DIGIT.search(inner.text) for inner in element.iter_elements())


def number_text(element: Element, css: str = "", *, raises: bool = True, gap: str = "") -> str:
    """Its text without hidden digits. With `raises`, cents and footnote marks are superscripts, as in `$19⁹⁹`.

    `gap` goes between the digits of different elements.
    """
    shown = deepcopy(element)
    if styled := hidden_in(element, css):
        for inner, copy in zip(element.select("*"), shown.select("*"), strict=True):
            if inner in styled:
                copy.extract()
    for hidden in shown.select(_HIDDEN):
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
            part.text = part.text.translate(SUPERSCRIPTS)
    if gap:
        _keep_apart(shown, gap)
    return text_of(shown)


def _keep_apart(element: Element, gap: str) -> None:
    """Only a style sheet says whether `19` and `99` are one number. Counters do give each digit an element."""
    texts = [node for node in element.descendants if isinstance(node, Text) and node.data]
    for (at, left), (next_at, right) in pairwise((at, text) for at, text in enumerate(texts) if text.data.strip()):
        one, other = left.parent, right.parent
        if not (isinstance(one, Element) and isinstance(other, Element)) or one == other:
            continue
        touch = next_at == at + 1 and left.data[-1].isdecimal() and right.data[0].isdecimal()
        meet = left.data.rstrip()[-1].isdecimal() and right.data.lstrip()[0].isdecimal()
        is_one_word = len(right.data.strip()) == 1 or "mark" in (one.tag, other.tag)
        if (touch and not is_one_word) or (meet and one.closest(_SET_APART) != other.closest(_SET_APART)):
            right.insert_before(Text(gap))


def _is_raised(part: Element) -> bool:
    text = part.text.strip()
    if not _DIGIT.search(text) or text[0] in ".,":
        return False
    nearest = [node.data for node in islice(part.preceding, 12) if isinstance(node, Text)]
    before = "".join(reversed(nearest))
    if part.matches(_RAISED):
        return bool(_DIGIT.search(before)) or (before[-1:].isalpha() and len(text) == 1)  # a word's footnote
    is_named = part.tag == "small" or _NAMED_CENTS.search(part.attr("class") or "")
    return bool(is_named and re.fullmatch(r"\d\d", text)) and before.rstrip()[-1:].isdecimal()
