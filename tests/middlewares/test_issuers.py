"""A server that leaves out its intermediate certificates, under an authority of the test's own."""

import ssl

import pytest
from support.peers import BINARY, certificate, heading, server_tls
from support.servers import free_port, need, serving
from support.web import Answer

SITE = "start: {}/\npages: {{p: {{fields: {{h: h1}}, follow: a}}}}"


def published(pem):
    text = pem.read_text()
    return Answer(ssl.PEM_cert_to_DER_cert(text[text.index("-----BEGIN CERTIFICATE") :]), headers=BINARY)


@pytest.fixture
def authority(project, tmp_path_factory, new_web):
    """Its web site, with its root at `.root`, which the project trusts."""
    site = new_web("127.0.0.2")
    site.root = certificate(tmp_path_factory.mktemp("authority") / "root.pem")
    project.env["SSL_CERT_FILE"] = str(site.root)
    return site


def forgetful_shop(project, authority, new_web, root, **http):
    """Its certificate is two intermediates away from the root, and it sends neither."""
    folder = authority.root.parent
    upper = certificate(folder / "upper.pem", root, issuer_url=f"{authority.url}/root.cer")
    lower = certificate(folder / "lower.pem", upper, issuer_url=f"{authority.url}/upper.cer")
    own = certificate(folder / "shop.pem", lower, issuer_url=f"{authority.url}/lower.cer")
    authority.pages |= {"/root.cer": published(root), "/upper.cer": published(upper), "/lower.cer": published(lower)}
    shop = new_web(tls=server_tls(own))
    shop["/"] = heading("in") + '<a href="/more">more</a>'
    shop["/more"] = heading("more")
    project.site(SITE.format(shop.url), **http)
    return shop


@pytest.mark.usefixtures("each_client")
def test_missing_intermediates_are_fetched_once(project, authority, new_web):
    forgetful_shop(project, authority, new_web, authority.root, headers="{X-Key: k}")
    assert len(project.crawl()) == 2
    assert [request.path for request in authority.requests] == ["/lower.cer", "/upper.cer"]
    assert {request.headers["X-Key"] for request in authority.requests} == {None}


@pytest.mark.usefixtures("each_client")
def test_a_fetched_root_is_not_trusted(project, authority, new_web):
    shop = forgetful_shop(project, authority, new_web, certificate(authority.root.with_name("stranger.pem")))
    assert project.crawl(exits=1) == []
    assert "is not trusted" in project.output
    assert not shop.requests


@pytest.mark.slow
def test_they_are_fetched_through_the_sites_proxy(project, authority, new_web, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("tinyproxy"), free_port()
    (folder / "conf").write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth ann right-pw\n")
    forgetful_shop(project, authority, new_web, authority.root, proxies=[f"http://ann:right-pw@127.0.0.1:{port}"])
    with serving([need("tinyproxy"), "-d", "-c", folder / "conf"], port):
        assert len(project.crawl()) == 2
    assert ["tinyproxy" in request.headers["Via"] for request in authority.requests] == [True, True]


def test_a_private_address_is_not_asked_for_a_public_sites_intermediate(project, authority, new_web):
    forgetful_shop(project, authority, new_web, authority.root)
    project.write(
        "public.py",
        """
        from crawler.downloader import addresses

        addresses.is_public = lambda address: address == "127.0.0.1"

        class Extension:
            pass
        """,
    )
    assert project.crawl("-s", 'EXTENSIONS={"public.Extension": 0}', exits=1) == []
    assert "127.0.0.2 is a private address" in project.output
    assert not authority.requests


OWN_SPIDER = """
    import scrapy

    class Own(scrapy.Spider):
        name = "own"
        start_urls = ["{}/"]
        custom_settings = dict(DOWNLOAD_DELAY=0, RETRY_TIMES=0, DEFAULT_REQUEST_HEADERS=dict(Authorization="Key k"))

        def parse(self, response):
            yield dict(h=response.css("h1::text").get())
            yield response.follow("/more")
"""


def test_a_spider_of_your_own_gets_them_too(project, authority, new_web):
    shop = forgetful_shop(project, authority, new_web, authority.root)
    project.write("sites/spiders/own.py", OWN_SPIDER.format(shop.url))
    assert project.crawl(site="own") == [{"h": "in"}, {"h": "more"}]
    assert [request.path for request in authority.requests] == ["/lower.cer", "/upper.cer"]
    assert {request.headers["Authorization"] for request in authority.requests} == {None}
    assert {request.headers["Authorization"] for request in shop.requests} == {"Key k"}


def test_a_spider_of_your_own_trusts_no_fetched_root(project, authority, new_web):
    shop = forgetful_shop(project, authority, new_web, certificate(authority.root.with_name("stranger.pem")))
    project.write("sites/spiders/own.py", OWN_SPIDER.format(shop.url))
    assert project.crawl(site="own", exits=1) == []
    assert "/root.cer" in [request.path for request in authority.requests]
    assert not shop.requests
