"""An element as Markdown."""

from collections import Counter
from collections.abc import Callable
from copy import deepcopy

from turbohtml import Element, Text

from crawler.documents.digits import SUPERSCRIPTS
from crawler.documents.images import image_url
from crawler.documents.markup import UNSEEN
from crawler.documents.tables import Table
from crawler.errors import PageError

MAX_REPEATED_CHARACTERS = 2_000_000
"""Of HTML. Markdown has no merged cells, so each is copied to every place that it covers."""
_SHIFTED = {"sup": SUPERSCRIPTS, "sub": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")}


def markdown_of(element: Element, resolve: Callable[[str], str | None]) -> str:
    """`resolve` makes a link absolute, or gives None for one that leads to no web page."""
    holder = Element("div", children=[deepcopy(element)])
    if element.tag in ("td", "th", "li", "dd"):  # taken alone, it is what it holds
        holder = Element("div", children=deepcopy(element).children)
    for image in holder.select("img"):
        if (source := image_url(image)) and (url := resolve(source)):
            image.attrs["src"] = url
        else:
            image.extract()
    holder.remove(f"{UNSEEN},head,noscript:has(img)")
    for link in holder.select("a[href]"):
        href = (link.attr("href") or "").strip()
        if url := resolve(href) or (href if href.lower().startswith(("mailto:", "tel:")) else None):
            link.attrs["href"] = url
        else:
            link.unwrap()
    for part in holder.select("sup, sub"):  # Markdown has neither, and 10² is not 102
        if part.text.isdecimal() and not part.select_one("*"):
            part.text = part.text.translate(_SHIFTED[part.tag])
    for table in holder.select("table"):
        _flatten(table)
    return holder.to_markdown().replace("\u200b", "").replace("\ufeff", "").replace("\u2060", "").strip()


def _flatten(table: Element) -> None:
    """Markdown's tables have one line in a cell and no merged cells. The converter would leave any other as HTML."""
    if table.select_one("table"):  # it only lays the page out
        for part in table.xpath(". | * | */tr | */tr/*"):  # type: ignore[union-attr]
            part.tag = "div"  # type: ignore[union-attr]
        return
    for block in table.select("br, p, div, li"):
        block.insert_before(Text(" "))
    table.remove("br").strip_tags("p, div, ul, ol, li")
    if table.select_one("[rowspan], [colspan]"):
        grid = Table(table)
        laid_out = [(row, grid.cells(row)) for row in grid.rows]
        _refuse_if_huge(Counter(cell for _, cells in laid_out for cell in cells))
        for row, cells in laid_out:
            copies = [Element(cell.tag, children=deepcopy(cell).children) if cell else Element("td") for cell in cells]
            row.replace_with(Element("tr", children=copies))


def _refuse_if_huge(places: Counter[Element | None]) -> None:
    """`places` has how many each cell covers."""
    repeated = sum((count - 1) * len(cell.html if cell else "<td></td>") for cell, count in places.items())
    if repeated > MAX_REPEATED_CHARACTERS:
        raise PageError(f"a table's merged cells repeat more than the limit of {MAX_REPEATED_CHARACTERS:,} characters")
