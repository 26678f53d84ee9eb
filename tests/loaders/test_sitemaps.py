import tracemalloc

import pytest

from crawler.documents.page import Page
from crawler.loaders.sitemaps import read_sitemap

SITE = "https://a.test"


def read(source, match=None):
    return read_sitemap(Page(f"{SITE}/map.xml", source.encode(), {"content-type": "text/xml"}), "p", match)


def test_each_entry_gives_its_own_address_and_lastmod():
    result = read("""<?xml version="1.0"?><urlset><urlset>
        <url><lastmod>2024-05-01</lastmod><image:image><image:loc>/i.png</image:loc></image:image><loc> /a?x=1&amp;y=2 </loc></url>
        <!-- <url><loc>/old</loc></url> -->
        <url><loc><![CDATA[/b?x=1&copy=2]]></loc><xhtml:link href="/de/b"/></url>
        <url><loc>/c?x=1&y=2\x01</loc><lastmod> 2024-06-01T10:00:00Z </lastmod></url><url><loc/></url><url><loc>/cu""")
    assert result.follow == {"p": [f"{SITE}/a?x=1&y=2", f"{SITE}/b?x=1&copy=2", f"{SITE}/c?x=1&y=2"]}
    assert result.lastmod == {f"{SITE}/a?x=1&y=2": "2024-05-01", f"{SITE}/c?x=1&y=2": "2024-06-01T10:00:00Z"}


def test_an_index_leads_to_sitemaps_whatever_match_says():
    result = read(
        '<?xml version="1.0"?><s:sitemapindex xmlns:s="x"><s:sitemap><s:loc>/1.xml</s:loc></s:sitemap></s:sitemapindex>',
        "no",
    )
    assert [(link.url, link.kind) for link in result.links] == [(f"{SITE}/1.xml", "sitemap")]


@pytest.mark.parametrize(
    ("source", "lastmod"),
    [
        (
            '<feed xml:base="/blog/"><entry><link rel="edit" href="e"/><link href="1"/><updated>2024-05-01</updated></entry></feed>',
            "2024-05-01",
        ),
        (
            "<rss><channel><link>/</link><item><link>/blog/1</link><pubDate>1 May 2024</pubDate></item></channel></rss>",
            "1 May 2024",
        ),
        (f"\ufeff{SITE}/blog/1 \r\nsee {SITE}/x\r\n", None),
    ],
)
def test_feeds_and_plain_lists(source, lastmod):
    result = read(source)
    assert (result.follow["p"], result.lastmod.get(f"{SITE}/blog/1")) == ([f"{SITE}/blog/1"], lastmod)


def test_robots_txt_names_sitemaps():
    assert [link.url for link in read(f"User-agent: *\r\nSITEMAP : {SITE}/1.xml # main\r\n").links] == [f"{SITE}/1.xml"]


def test_memory_goes_by_the_urls_and_not_by_the_size():
    entry = "<url><loc>/%d</loc>" + '<xhtml:link rel="alternate" href="/other"/>' * 100 + "</url>"
    page = Page(SITE, f"<urlset>{''.join(entry % n for n in range(1000))}</urlset>".encode())
    tracemalloc.start()
    found = len(read_sitemap(page, "p", None).follow["p"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == 1000 and peak < len(page.body) / 4
