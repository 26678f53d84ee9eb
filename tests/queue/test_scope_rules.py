import pytest

from crawler.config.scope import Scope
from crawler.queue.scope import ScopeRules
from crawler.tasks import Kind


@pytest.mark.parametrize(
    ("within", "start", "inside", "outside"),
    [
        ("domain", "www.shop.co.uk/a/", "shop.co.uk/ cdn.shop.co.uk/x", "myshop.co.uk/ shop.com/ co.uk/"),
        ("domain", "ann.github.io/", "ann.github.io/x", "bo.github.io/ github.io/"),
        ("domain", "127.0.0.1:8000/", "127.0.0.1:9000/", "127.0.0.2/ 10.0.0.1/"),
        ("domain", "wiki.corp.internal/", "docs.corp.internal/", "other.internal/"),
        ("name", "shop.com/", "shop.de/ www.shop.co.uk/", "shop.other.com/"),
        ("host", "www.shop.com/", "www.shop.com/x", "shop.com/ a.www.shop.com/"),
        ("subdomain:1", "a.b.shop.com/", "b.shop.com/ c.b.shop.com/", "shop.com/ ab.shop.com/"),
        ("directory:1", "shop.com/a/b/c", "shop.com/a shop.com/a/x www.shop.com/a/", "shop.com/ab/ x.shop.com/a/"),
        ("auto", "shop.com/docs/index.html", "shop.com/docs/x/y", "shop.com/docs-old/ shop.com/"),
        ("auto", "blog.shop.com/", "blog.shop.com/x", "shop.com/ www.shop.com/"),
        ("auto", "www.shop.com/index.html", "blog.shop.com/", "shop.org/"),
        ("any", "shop.com/", "other.org/", ""),
    ],
)
def test_within(within, start, inside, outside):
    rules = ScopeRules(Scope(within=within))
    anchor = rules.root_of(f"https://{start}")
    found = [url for url in f"{inside} {outside}".split() if rules.admits(f"http://{url}", anchor, 1)]
    assert found == inside.split()


def test_hosts_allow_block_and_media():
    rules = ScopeRules(Scope(hosts="CDN.other.org", allow="/p/", block="logout", max_path_depth=2))
    candidates = [
        "shop.com/p/1",
        "cdn.other.org/p/1",
        "shop.com/q",
        "shop.com/p/logout",
        "shop.com/p/1/2",
        "shop.com/p/a.PDF",
    ]
    admitted = [url for url in candidates if rules.admits(f"https://{url}", "domain:shop.com", 1, any_link=True)]
    assert admitted == candidates[:2]
    assert rules.admits("https://shop.com/p/a.PDF", "domain:shop.com", 1)


def test_stripping_a_query_keeps_the_rest_byte_for_byte_and_never_breaks_paging():
    url = "https://shop.com/?utm_source=a&b=%2f+c&sid=1&sids=2#top"
    assert ScopeRules(Scope(strip_query=["utm_*", "sid"])).clean(url, Kind.FOLLOW) == "https://shop.com/?b=%2f+c&sids=2"
    everything = ScopeRules(Scope(strip_query=True, strip_fragment=False))
    assert everything.clean(url, Kind.FOLLOW) == "https://shop.com/#top"
    assert everything.clean(url, Kind.NEXT) == url
