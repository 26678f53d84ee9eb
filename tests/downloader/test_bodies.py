"""Compression and encodings, as functions of bytes and headers."""

import gzip
import io
import json
import random
import zlib

import brotli
import pytest
from support.peers import heading

from crawler.documents.encoding import choose_encoding
from crawler.documents.page import Page
from crawler.downloader.bodies import decompress
from crawler.downloader.compression import DamagedError, unpacked, zstd_module
from crawler.downloader.errors import TransientError
from crawler.errors import PageError

PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "bare deflate": lambda body: zlib.compress(body, wbits=-15),
    "br": lambda body: brotli.compress(body, quality=4),
    "zstd": zstd_module().compress,
}
LABELS = ["", "gzip", "GZIP", "deflate", "br", "zstd", "identity", "utf-8", "gzip, br"]
NUMBERS = random.Random(1).sample(range(10**6), 3000)
BODIES = [heading(NUMBERS).encode(), json.dumps(NUMBERS).encode(), f"имя;цена\n{NUMBERS}".encode()]
LIMIT = 10**6

CHINESE = "朱镕基与陶喆都不在旧字符集里，但是网页仍然应该正确地显示这些汉字和全部的标点符号。"
JAPANESE = "いろはにほへと、日本語のページも正しく読めなければなりません。"
RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю, пока он не остыл."
FRENCH = "Où est passé le garçon qui déjeunait à côté de la fenêtre ? Ça coûte 5 €."


def label_of(packer):
    return packer.split()[-1]


@pytest.mark.parametrize("packer", [*PACKERS, "none"])
def test_any_compression_under_any_label(packer):
    for body in BODIES:
        packed = PACKERS.get(packer, bytes)(body)
        assert [label for label in LABELS if decompress(packed, label, LIMIT) != body] == []


def test_two_layers_and_two_members():
    body = BODIES[0]
    for inner in PACKERS.values():
        for name, outer in PACKERS.items():
            assert decompress(outer(inner(body)), label_of(name), LIMIT) == body
    assert decompress(gzip.compress(body[:99]) + gzip.compress(body[99:]) + b"\n", "gzip", LIMIT) == body


@pytest.mark.parametrize("packer", PACKERS)
def test_a_cut_stream_is_an_error_and_never_a_shorter_page(packer):
    for body in BODIES:
        packed = PACKERS[packer](body)
        for length in (len(packed) // 2, len(packed) - 40):
            with pytest.raises(TransientError, match="compressed body"):
                decompress(packed[:length], label_of(packer), LIMIT)


@pytest.mark.parametrize("packer", PACKERS)
def test_inflating_stops_at_the_limit(packer):
    for start in (b"<html><body>", b"1,"):
        with pytest.raises(PageError, match="max_size"):
            decompress(PACKERS[packer](start + b" " * 20 * LIMIT), label_of(packer), LIMIT)


def test_plain_text_is_never_taken_for_compressed():
    chance = random.Random(2)
    for _ in range(5000):
        text = "".join(chance.choices(chance.choice([JAPANESE, RUSSIAN, FRENCH, CHINESE]), k=chance.randint(1, 200)))
        body = chance.choice(['{"%s": 1}', '["%s"]', "%s", "x %s"]).encode() % text.encode()
        assert decompress(body, chance.choice(LABELS), LIMIT) == body


def unpack(body, coding, ending=".bin"):
    return b"".join(unpacked(io.BytesIO(body), coding, ending))


@pytest.mark.parametrize("packer", PACKERS)
def test_a_files_content_encoding_is_undone(packer):
    file = random.Random(3).randbytes(1_500_000) + bytes(3_000_000)
    packed, label = PACKERS[packer](file), label_of(packer)
    assert unpack(packed, label) == file
    assert unpack(b"%PDF-1.4 the header lies", label) == b"%PDF-1.4 the header lies"
    with pytest.raises(DamagedError):
        unpack(packed[:1_400_000], label)


def test_an_archive_stays_as_it_was_published():
    archive = gzip.compress(b"contents")
    assert unpack(archive, "gzip", ".tar.gz") == archive
    assert unpack(gzip.compress(archive), "gzip", ".tar.gz") == archive
    assert unpack(archive, "identity") == archive


@pytest.mark.parametrize(
    ("text", "real", "header", "meta"),
    [
        (CHINESE, "gbk", "gb2312", None),
        (CHINESE, "gbk", None, None),
        (CHINESE, "gbk", "utf-8", "utf-8"),
        (CHINESE, "gbk", "iso-8859-1", "gb2312"),
        (CHINESE, "utf-8", "gbk", "gbk"),
        (JAPANESE, "shift_jis", "euc-jp", None),
        (JAPANESE, "euc_jp", '"EUC-JP"', None),
        (JAPANESE, "iso2022_jp", None, "iso-2022-jp"),
        (RUSSIAN, "koi8-r", "koi8-r", "windows-1251"),
        (RUSSIAN, "cp1251", "utf-16", None),
        (RUSSIAN, "utf-16", "windows-1251", None),
        (FRENCH, "cp1252", "utf-8", None),
        (FRENCH, "utf-8-sig", "iso-8859-1", "gbk"),
    ],
)
def test_the_encoding_rule(text, real, header, meta):
    body = heading(text * 3, f'<meta charset="{meta}">' if meta else "").encode(real)
    page = Page("http://shop.example/", body, {"content-type": f"text/html; charset={header}" if header else ""})
    assert page.values("h1::text") == [text * 3]


@pytest.mark.parametrize(("text", "real"), [(FRENCH, "utf-8"), (CHINESE, "gbk"), (JAPANESE, "shift_jis")])
def test_a_stray_byte_or_a_cut_character_does_not_change_the_encoding(text, real):
    whole = heading(text, f'<meta charset="{real}">').encode(real)
    for body in (whole + b"\xff " + whole, whole + "é字"[real != "utf-8"].encode(real)[:1]):
        assert choose_encoding(body, "text/html; charset=iso-8859-1") == real


def test_an_unlabelled_ascii_page_sends_queries_as_a_browser_does():
    def link_from(body, content_type):
        return Page("http://shop.example/", body, {"content-type": content_type}).resolve("?q=é")

    assert link_from(b"<p>text", "text/html") == "http://shop.example/?q=%E9"
    assert link_from(b"[1]", "text/html") == link_from(b"<rss/>", "text/xml") == "http://shop.example/?q=%C3%A9"


def test_a_label_in_quotes_of_its_own():
    assert choose_encoding(b"""<meta http-equiv=content-type content="text/html; charset='koi8-r'">""") == "koi8-r"


def test_no_cut_makes_the_rule_crash():
    body = b'<?xml version="1.0" encoding="gbk"?><!-- --><meta http-equiv="Content-Type" content="a; charset=gbk">\xba'
    assert {choose_encoding(body[:length]) for length in range(len(body))} <= {"utf-8", "gbk", "windows-1252"}
