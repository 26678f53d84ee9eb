"""Responses are passed on in groups."""

from itertools import pairwise
from statistics import median

from support.project import wait_until
from support.web import BOOKS, page


def test_a_slow_page_elsewhere_does_not_hold_up_each_page_of_a_list(project, web, new_web):
    web.stock(range(30), per_page=1)
    slow = new_web("127.0.0.2")
    slow["/"] = lambda request: wait_until(lambda: web.seen("/shelf/30")) or page("<li><a>Late</a>")
    project.site(BOOKS.replace("URL/shelf/1", f"[URL/shelf/1, {slow.url}/]"))
    assert len(project.crawl()) == 31
    assert median(later.time - earlier.time for earlier, later in pairwise(web.seen("/shelf"))) < 0.04
