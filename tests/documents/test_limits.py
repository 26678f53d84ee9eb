"""Small inputs that would cost gigabytes, or never end."""

import zlib

import pytest
from support.sites import value

from crawler.documents import confined
from crawler.documents.formats import CSV, PDF
from crawler.errors import PageError


def test_a_small_pdf_that_unpacks_large_is_refused(monkeypatch):
    monkeypatch.setattr(confined, "BASE_MEGABYTES", 16)
    packed = zlib.compress(b" " * 150_000_000, 1)
    body = (
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R>>endobj\n"
        + f"4 0 obj<</Filter/FlateDecode/Length {len(packed)}>>stream\n".encode()
        + packed
        + b"\nendstream endobj\ntrailer<</Root 1 0 R>>\n%%EOF"
    )
    with pytest.raises(PageError, match="limit of 16 MB of memory"):
        PDF.read(body)


def test_a_reader_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(confined, "BASE_SECONDS", 1)
    with pytest.raises(ValueError, match="limit of 1 s of CPU"):
        confined.read_confined(lambda body: sum(range(10**12)), b"")


def test_one_wide_row_does_not_widen_the_others():
    rows = CSV.read(b"a,b\n" + b"1,2\n" * 60 + b"x" + b"," * 16_000 + b"y\n")
    assert rows[0] == {"a": "1", "b": "2"}
    assert rows[-1]["column_16001"] == "y"
    with pytest.raises(PageError, match="limit of 20,000,000 cells"):
        CSV.read(b"h," * 16_000 + b"\n" + b"1,2\n" * 2000)


@pytest.mark.parametrize(
    ("cell", "rows", "limit"), [("<td rowspan=0>" + "word " * 2000, 500, "characters"), ("<td rowspan=0 colspan=999>", 2100, "places")]
)  # fmt: skip
def test_merged_cells_are_counted_before_they_are_copied(cell, rows, limit):
    with pytest.raises(PageError, match=f"limit of 2,000,000 {limit}"):
        value("{css: table, type: markdown}", f"<table><tr>{cell}{'<tr><td>x' * rows}</table>")
