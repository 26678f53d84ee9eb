import pytest
from support.web import BOOKS

SPIDER = """
import scrapy

class Lamps(scrapy.Spider):
    name = "lamps"
    start_urls = ["URL/shelf/1"]
    schedule = "{}"

    def parse(self, response):
        yield {{"name": "lamp"}}
"""


@pytest.mark.slow
def test_code_that_crashes_on_import_stops_no_other_site_and_counts_once_it_is_mended(project, web, serve):
    web.stock(range(2))
    project.site(BOOKS)
    project.site(BOOKS.replace("  book:\n", "  book:\n    call: keep\n"), "hooked")
    project.write("sites/hooks.py", "import os\nos._exit(7)")
    project.write("sites/spiders/lamps.py", "import os\nos._exit(7)")
    console = serve()
    assert console.run("shop")["items"] == 2
    assert [console.status(site)["state"] for site in ("lamps", "hooked")] == ["invalid", "invalid"]

    project.write("sites/hooks.py", "def keep(item):\n    return item")
    assert console.run("hooked")["items"] == 2

    for schedule in ("1d", "12h"):
        project.write("sites/spiders/lamps.py", SPIDER.format(schedule))
        assert console.status("lamps")["schedule"] == schedule
    console.wait_for(lambda status: status["items"] == 1, "lamps")


WAITING_HOOKS = """
import os, time

while not os.path.exists("released"):
    time.sleep(0.1)

def keep(item):
    return item
"""


@pytest.mark.slow
def test_code_that_is_slow_to_import_holds_up_no_other_site_and_raises_no_alert(project, web, new_web, serve):
    hook = new_web()
    hook["/alert"] = "thanks"
    project.env["CRAWLER_NOTIFY"] = f"json://127.0.0.1:{hook.port}/alert"
    web.stock(range(2))
    project.site(BOOKS + "schedule: 1d")
    project.site(BOOKS.replace("  book:\n", "  book:\n    call: keep\n") + "schedule: 1d", "hooked")
    project.write("sites/hooks.py", WAITING_HOOKS)
    console = serve()
    console.wait_for(lambda status: status["items"] == 2)

    project.write("released", "")
    console.wait_for(lambda status: status["items"] == 2, "hooked")
    assert hook.requests == []
