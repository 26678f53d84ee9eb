"""Scores `scrapy repair` after a seeded redesign: python -m benchmarks.repair FOLDER

Each site gets a site file that `learn` drafts, and its items are stored. Then every class and id is renamed, some
are dropped, tags change and wrappers come and go. `repair` sees the first half of the changed pages with their items;
the other half judges it. A field is recovered where it gives the old value on at least 80% of those, and a proposal
is wrong where it gives another value on more than 20%. A field that the redesign did not break is given a dead
selector, so that every field must be found again.
"""

import asyncio
import random
import tempfile
import time
from collections import Counter
from copy import deepcopy
from functools import partial

from turbohtml import Element

from benchmarks.swde import Labelled, arguments, sites
from crawler.authoring.inference.target import comparable
from crawler.authoring.learn.draft import readers_of
from crawler.authoring.learn.site import learn_site
from crawler.authoring.repair.result import State
from crawler.authoring.repair.site import repair
from crawler.authoring.repair.working_copy import NARROW_KEYS, SELECT_KEYS, WorkingCopy, without
from crawler.config.catalog import Catalog, SiteFile
from crawler.config.edits import with_edits
from crawler.config.load import load_site
from crawler.documents.page import Page
from crawler.items import StoredItem, is_empty
from crawler.store import open_store
from crawler.tasks import Link

OTHER_TAGS = {"div": "section", "b": "strong", "strong": "b", "font": "span", "h2": "h3", "h5": "h4", "span": "em"}
WRAPPED = {"div", "span", "p", "a", "ul", "table", "h1", "h2", "h3", "h4", "h5", "dl"}


def redesigned(body: bytes, seed: str) -> bytes:
    """Like elements change alike on all pages of a site, as they do when a template is rewritten."""

    def dice(*about: object) -> random.Random:
        return random.Random(f"{seed}/{about}")

    def renamed(name: str) -> str:
        roll = dice(name)
        word = "".join(roll.choice("bdfgklmnprst") + roll.choice("aeiou") for _ in range(3))
        return roll.choices([word, f"css-{roll.getrandbits(24):06x}", ""], [6, 3, 1])[0]

    tree = deepcopy(Page("https://old.test/", body).tree)
    elements = tree.select("body *")
    kinds = [(element.tag, element.attr("class"), getattr(element.parent, "tag", "")) for element in elements]
    for element, kind in zip(elements, kinds, strict=True):
        for attribute in ("class", "id"):
            names = " ".join(filter(None, map(renamed, (element.attr(attribute) or "").split())))
            element.attrs.pop(attribute, None)
            if names:
                element.attrs[attribute] = names
        roll = dice(kind).random()
        if roll < 0.25 and element.tag in WRAPPED:
            element.wrap(Element("span" if element.tag in ("span", "a") else "div", {"class": renamed(str(kind))}))
        elif roll < 0.45:
            element.tag = OTHER_TAGS.get(element.tag, element.tag)
        elif roll < 0.55 and element.tag == "div" and len(element.xpath("* | text()[normalize-space()]")) == 1:
            element.tag = "unwrapped"
    return tree.strip_tags("unwrapped").html.encode()


def score(site: str, pages: list[Labelled], seed: int, verbose: bool) -> Counter[str]:
    shown = pages[: len(pages) // 2]
    text = learn_site([labelled.page() for labelled in pages], pages[0].examples, [one.url for one in shown]).text
    old = {one.url: next((item.values for item in readers_of(text)[0].read(one.page()).items), {}) for one in pages}
    bodies = {one.url: redesigned(one.body, f"{seed}/{site}") for one in pages}

    async def fetch(link: Link) -> Page:
        return Page(link.url, bodies[link.url], encoding="utf-8")

    def compare(name: str) -> tuple[float, float]:
        """On the pages that `repair` did not see: the shares of old values given back, and of other values."""
        judged = [url for url in list(old)[len(shown) :] if not is_empty(old[url].get(name))]
        results = [copy.readers[kind].read(Page(url, bodies[url], encoding="utf-8")).items for url in judged]
        values = [items[0].values[name] if items else None for items in results]
        same = sum(comparable(value) == comparable(old[url][name]) for url, value in zip(judged, values, strict=True))
        return same / len(judged), (sum(not is_empty(value) for value in values) - same) / len(judged)

    copy = WorkingCopy(load_site(SiteFile(site, site, text), Catalog(".")))
    kind = copy.site.first_page
    counts = Counter(fields=len(copy.site.pages[kind].fields))
    for name in copy.site.pages[kind].fields:
        if compare(name)[0] >= 0.8:
            stages = without(copy.entries(kind, "fields", name)[0], SELECT_KEYS | NARROW_KEYS)
            copy.put([{"css": ".gone"} | stages], kind, "fields", name)
            counts["unbroken"] += 1
    items = [StoredItem(one.url, kind, one.url, old[one.url], 0, 0, 0) for one in shown]
    with tempfile.TemporaryDirectory() as folder, open_store(f"sqlite:///{folder}/site.db") as store:
        store.atomically(site, partial(store.put_items, site, items))
        result = asyncio.run(repair(copy.loaded, store, fetch))
    copy.use(with_edits(copy.loaded, result.edits))
    for check in result.checks:
        if not check.part.startswith("fields."):
            continue
        same, other = compare(name := check.part.removeprefix("fields."))
        counts["recovered"] += same >= 0.8
        counts["proposals"] += check.state == State.MENDED
        counts["wrong"] += check.state == State.MENDED and other > 0.2
        counts["proven wrong"] += check.state == State.MENDED and other > 0.2 and not result.objections
        if verbose and (same < 0.8 or other > 0.2):
            print(f"    {name}: {check.state}, {check.evidence}; {same:.0%} right, {other:.0%} wrong")
            print("     ", copy.entries(kind, "fields", name))
    return counts


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for site, pages in sites(options.folder):
        began = time.perf_counter()
        counts = score(site, pages, options.seed, options.verbose)
        total.update(counts)
        print(f"{site:28} {counts['recovered']} of {counts['fields']}  {time.perf_counter() - began:.1f} s")
    print(
        f"{total['recovered']} of {total['fields']} fields recovered ({total['recovered'] / total['fields']:.3f}); "
        f"{total['wrong']} of {total['proposals']} proposals wrong, {total['proven wrong']} of them proven; "
        f"{total['unbroken']} got a dead selector"
    )


if __name__ == "__main__":
    main()
