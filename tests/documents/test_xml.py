import random

import pytest

from crawler.documents import xml
from crawler.errors import PageError

GOOD = "<item><title>Fish &amp; chips</title><link>http://a.test/?a=1&amp;b=2</link></item>"


def texts(source, xpath):
    return [
        found if isinstance(found, str) else found.text
        for found in xml.parse(source).tree.xpath(xml.with_prefixes(xpath))
    ]


@pytest.mark.parametrize(
    ("faulty", "title"),
    [
        ("<item><title>a\x0bb\x01</title></item>", "a b"),
        ("<item><title>a&#11;b</title></item>", "ab"),
        ("<item><title>R&D ?a=1&copy=2 &nbsp;&eacute; &what;</title></item>", "R&D ?a=1&copy=2 \xa0é &what;"),
        ("<item><title>1 < 2 <3</title></item>", "1 < 2 <3"),
        ("<item><title>a<br>b</b></title></item>", "ab"),
        ("<item><title><b>a</title></item>", "a"),
        ("<item><title>a</Title></item>", "a"),
        ("<item><title>a</title>", "a"),
        ("<item><title><![CDATA[a</title></item><x><![CDATA[b]]></x>", "a"),
        ("<item><title>a</title><!-- never closed</item>", "a"),
        ("<item x=1 x='2' y z=\"a&b><title>a</title><dc:creator q:r='1'>b</dc:creator></item>", "a"),
        ("<item><title>a</title></item></channel></rss><?xml version='1.0'?>", "a"),
    ],
)
def test_one_fault_spoils_nothing_after_it(faulty, title):
    source = f"<rss><channel>{faulty}{GOOD}</channel></rss>"
    assert texts(source, "//item/title") == [title, "Fish & chips"]
    assert texts(source, "//item/link") == ["http://a.test/?a=1&b=2"]
    assert texts(source, "//item//item") == []
    assert not xml.parse(source).is_cut


def test_warnings_around_a_feed_are_passed_over():
    source = f"<br />\n<b>Warning</b>: é in x.php<br />\n<?xml version='1.0'?><rss>{GOOD}</rss><script>x()</script>"
    assert texts(source, "/rss/item/title") == ["Fish & chips"]
    assert not xml.parse(source).is_cut


def test_cdata_is_text():
    assert texts("<a><b>x <![CDATA[<i>&amp;]]]></b></a>", "//b/text()") == ["x <i>&amp;]"]


def test_entities_are_the_documents_own_and_never_a_file(tmp_path):
    (tmp_path / "x").write_text("private")
    prolog = f'<!DOCTYPE a [<!ENTITY co "Acme"><!ENTITY full "&co; Ltd"><!ENTITY f SYSTEM "file://{tmp_path}/x">]>'
    assert texts(f"{prolog}<a>&full; &f;</a>", "/a") == ["Acme Ltd &f;"]
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    with pytest.raises(PageError, match="entities expand"):
        xml.parse(f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]><a>&e12;</a>')


@pytest.mark.parametrize(
    "source", [f"<?xml version='1.0'?><rss v='2'><c>{GOOD * 2}</c></rss>", "<n><n>a</n> <n/><m>b</m></n>"]
)
def test_a_document_is_known_as_cut_wherever_it_stops(source):
    for length in range(6, len(source)):
        assert xml.is_cut(source[:length].encode()) or source[:length].rstrip().endswith("</n>"), source[:length]
    assert not any(xml.is_cut(whole.encode()) for whole in (source, source + "\n<!-- cached -->", "<urlset a='b'/>"))


def test_an_entrys_own_tag_comes_first_and_an_extension_can_be_named():
    source = """<feed xmlns="a" xmlns:i="b" xmlns:m="c"><entry><i:title>short</i:title><m:group><m:title m:k="v">clip</m:title></m:group>
        <title>own</title><i:author>Ann</i:author></entry></feed>"""
    assert texts(source, "//entry//title") == ["own", "short", "clip"]
    assert texts(source, "descendant-or-self::i:title") == ["short"]
    assert texts(source, "//m:*/m:title[. != 'a:b']/@m:k") == ["v"]
    assert texts(source, "//author") == ["Ann"]


def test_xml_base_is_resolved_from_the_outside_in():
    tree = xml.parse('<feed xml:base="/blog/"><entry xml:base="2024/"><link base="no"/></entry><link/></feed>').tree
    assert [xml.base_of(link, "https://a.test/feed") for link in tree.select("link")] == [
        "https://a.test/blog/2024/", "https://a.test/blog/"
    ]  # fmt: skip


def test_any_damage_to_one_entry_leaves_the_last_one_whole():
    chance = random.Random(0)
    pieces = [
        *"<>&\"'/=: \x00\x1b²é",
        "<a",
        "</",
        "]]>",
        "<![CDATA[",
        "<!--",
        "<?",
        "<!",
        "&#0;",
        "xmlns:",
        "<x:y>",
        "a:b='1'",
        "<item>",
    ]
    for _ in range(2000):
        at = chance.randrange(len(GOOD))
        damaged = GOOD[:at] + "".join(chance.choices(pieces, k=chance.randint(1, 4))) + GOOD[at + chance.randrange(3) :]
        assert texts(f"<rss>{damaged}<x/>{GOOD}</rss>", "//link")[-1] == "http://a.test/?a=1&b=2", damaged
