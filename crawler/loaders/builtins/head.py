"""What a page says about itself in its head."""

import re

from crawler.documents.markup import collapse, text_of
from crawler.documents.page import Page

_KEYWORD_SEPARATOR = re.compile("[,;，；、،]")
_FIXED_WIDTH = re.compile(r"(?<![\w-])width\s*=\s*(\d{1,5})", re.I)
_WIDEST_PHONE = 750
_CMS_BY_ASSET = {
    "/wp-content/": "WordPress",
    "/wp-includes/": "WordPress",
    "typo3conf/": "TYPO3 CMS",
    "typo3temp/": "TYPO3 CMS",
    "/sites/default/files/": "Drupal",
    "/misc/drupal.js": "Drupal",
    "/media/jui/": "Joomla!",
    "/media/system/js/": "Joomla!",
    "cdn.shopify.com/": "Shopify",
    "/cdn/shop/": "Shopify",
    ".parastorage.com/": "Wix.com",
    ".wixstatic.com/": "Wix.com",
    ".squarespace.com/": "Squarespace",
    ".website-files.com/": "Webflow",
    "/etc.clientlibs/": "Adobe Experience Manager",
    "/skin/frontend/": "Magento",
    "/bitrix/": "1C-Bitrix",
}


def title(page: Page) -> str | None:
    element = page.tree.select_one("title:not(svg *, template *)")
    return (element and text_of(element, page.is_xml)) or None


def description(page: Page) -> str | None:
    meta = page.meta
    found = meta.get("description") or meta.get("og:description") or meta.get("twitter:description")
    return collapse(found) if found else None


def keywords(page: Page) -> list[str]:
    listed = page.meta.get("keywords") or page.meta.get("news_keywords")
    return list(dict.fromkeys(filter(None, map(collapse, _KEYWORD_SEPARATOR.split(listed))))) if listed else []


def mobile(page: Page) -> bool:
    viewport = page.meta.get("viewport")
    if not viewport:
        return False
    fixed = _FIXED_WIDTH.search(viewport)
    return not fixed or int(fixed[1]) <= _WIDEST_PHONE


def cms(page: Page) -> str | None:
    meta = page.meta
    named = meta.get("generator") or meta.get("powered-by") or meta.get("formatter") or page.header("x-generator")
    if named:
        return collapse(named)
    # Only a page's own assets count: an article about WordPress is not made with it.
    assets = " ".join(page.values("script::attr(src), link::attr(href)"))
    return next((name for mark, name in _CMS_BY_ASSET.items() if mark in assets), None)
