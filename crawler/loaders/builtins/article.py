"""The builtin `main_text`: a page's article, without what surrounds it."""

from resiliparse.extract.html2text import extract_plain_text

from crawler.loaders.page import Page


def main_text(page: Page) -> str | None:
    return extract_plain_text(page.source, main_content=True, alt_texts=False, list_bullets=False) or None
