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
