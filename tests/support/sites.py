"""Site files and page types without a crawl."""

import textwrap

from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.documents.page import Page
from crawler.loaders.reader import compile_site

HOME = "https://shop.test/dir/"


def load(text, folder="no-such-folder", **overrides):
    file = SiteFile("shop", "shop.yaml", textwrap.dedent(text).lstrip("\n"))
    return load_site(file, Catalog(folder), {key.replace("__", "."): value for key, value in overrides.items()})


def read(page_type, body, headers=None, folder="no-such-folder"):
    """What the page type, given as its YAML lines, makes of a page."""
    block = textwrap.indent(textwrap.dedent(page_type).strip(), "    ")
    reader = compile_site(load(f"start: {HOME}\npages:\n  p:\n{block}", folder))["p"]
    return reader.read(Page(HOME, body.encode() if isinstance(body, str) else body, headers))


def value(field, body, **options):
    """What one field, in YAML, finds on a page."""
    (item,) = read(f"fields:\n  always: {{builtin: status}}\n  it: {field}", body, **options).items
    return item.values["it"]
