"""An incremental site goes by the sitemaps that its robots.txt names."""

from datetime import UTC, datetime

import pytest
from support.project import values
from support.web import BOOKS, Answer, page

XML = {"Content-Type": "application/xml"}


def urlset(web, lastmods):
    entries = (f"<url><loc>{web.url}/book/{n}</loc><lastmod>{day}</lastmod></url>" for n, day in lastmods.items())
    return Answer(f"<urlset>{''.join(entries)}</urlset>", headers=XML)


def books_asked_for(web):
    return [target for target in web.take_targets() if target.startswith("/book/")]


@pytest.fixture
def shop(project, web):
    web.stock(range(20))
    web["/robots.txt"] = f"Sitemap: {web.url}/missing.xml\nSitemap: {web.url}/index.xml"
    web["/index.xml"] = Answer(
        f"<sitemapindex><sitemap><loc>{web.url}/map.xml</loc></sitemap></sitemapindex>", 200, XML
    )
    project.site(BOOKS + "incremental: true")


@pytest.mark.usefixtures("shop")
def test_only_what_changed_is_read_again_wherever_paging_stops(each_project, web):
    lastmods = dict.fromkeys(range(25), "2020-01-05")
    web["/map.xml"] = urlset(web, lastmods)
    each_project.crawl()
    assert len(books_asked_for(web)) == 20
    for number in (1, 7):
        web[f"/book/{number}"] = page(f"<h1>Book {number}</h1><b>£{number}.75</b>")
    web["/map.xml"] = urlset(web, lastmods | {1: "2020-02-05", 7: "2020-02-05"})
    assert {1.75, 7.75} < set(values(each_project.crawl(), "price"))
    assert books_asked_for(web) == ["/book/1", "/book/7"]
    assert not any(item.gone_time for item in each_project.stored())
    each_project.crawl()
    assert books_asked_for(web) == []


@pytest.mark.usefixtures("shop")
def test_todays_date_may_hide_a_second_change_and_the_time_of_the_request_says_nothing(project, web):
    def sitemap(request):
        now = datetime.now(UTC)
        return urlset(web, dict.fromkeys(range(20), now.isoformat()) | {3: now.date()})

    web["/map.xml"] = sitemap
    project.crawl()
    web.take_targets()
    project.crawl()
    assert books_asked_for(web) == ["/book/3"]
