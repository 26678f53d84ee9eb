"""The text of a PDF."""

from contextlib import closing

import pypdfium2


def read_pdf(body: bytes) -> str:
    """Lines end in a line feed, and pages are parted by an empty line."""
    texts = []
    with closing(pypdfium2.PdfDocument(body)) as document:
        for page in document:
            with closing(page):
                texts.append(page.get_textpage().get_text_range())
    # PDFium marks the hyphen of a word that was split over two lines with U+FFFE.
    text = "\n\n".join(texts).replace("\r\n", "\n").replace("\ufffe", "-").strip()
    if not text:
        raise ValueError("it has no text layer, as a scan has none; `type: file` downloads it")
    return text
