"""Responses are passed on in groups."""

import json

from support.project import wait_until
from support.web import BOOKS, page

ENDLESS_WAIT = """
from crawler.downloader import waves

class EndlessWait:
    waves._LONGEST_WAIT = 3600
"""

STEPS = """
from scrapy import signals

class Steps:
    @classmethod
    def from_crawler(cls, crawler):
        steps = cls()
        crawler.signals.connect(steps.downloaded, signals.response_downloaded)
        crawler.signals.connect(steps.received, signals.response_received)
        return steps

    def downloaded(self, request):
        self.note("downloaded", request)

    def received(self, request):
        self.note("received", request)

    def note(self, step, request):
        if "/book/" in request.url:
            with open("steps.txt", "a") as file:
                print(step, file=file)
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


def test_responses_that_arrive_one_by_one_are_read_together(project, web):
    """Each book is answered only when the one before it has been downloaded."""
    log = project.folder / "steps.txt"

    def book_in_its_turn(request):
        number = int(request.path.rpartition("/")[2])
        wait_until(lambda: len(web.seen("/book/")) == 20 and log.read_text().count("downloaded") >= number)
        return page(f"<h1>Book {number}</h1><b>£5.25</b>")

    web.stock(range(20), per_page=20)
    for number in range(20):
        web[f"/book/{number}"] = book_in_its_turn
    project.write("steps.txt", "")
    project.write("endless.py", ENDLESS_WAIT)
    project.write("steps.py", STEPS)
    project.site(BOOKS, concurrency=32, retries=0)
    extensions = json.dumps({"endless.EndlessWait": 0, "steps.Steps": 0})
    assert len(project.crawl("-s", f"EXTENSIONS={extensions}")) == 20
    assert log.read_text().split().index("received") >= 10
