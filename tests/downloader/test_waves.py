"""Responses are passed on in groups."""

from support.project import wait_until
from support.web import BOOKS, page

ENDLESS_WAIT = """
from crawler.downloader import waves

class EndlessWait:
    waves._LONGEST_WAIT = 3600
"""


def test_neither_a_list_nor_the_last_responses_wait_for_a_wave(project, web):
    def book_once_the_list_has_ended(request):
        wait_until(lambda: web.seen("/shelf/20"))
        return page(f"<h1>Book {request.path}</h1><b>£5.25</b>")

    web.stock(range(20), per_page=1)
    for number in range(20):
        web[f"/book/{number}"] = book_once_the_list_has_ended
    project.write("endless.py", ENDLESS_WAIT)
    project.site(BOOKS, concurrency=32, retries=0)
    assert len(project.crawl("-s", 'EXTENSIONS={"endless.EndlessWait": 0}')) == 20
