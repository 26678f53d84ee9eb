import json

import pytest
from support.web import page

NAMES = ["Oak desk", "Tin lamp", "Wool rug", "Clay pot", "Iron hook", "Pine bed"]
OLD = '<div class="card"><a class="name" href="/p/{n}">{name}</a><b>${n}.50</b><i>${n}9.00</i></div>'
NEW = '<li class="tile"><h3><a href="/p/{n}">{name}</a></h3><u>${n}.50</u></li>'
SITE = """
    start: URL/1  # mine
    pages:
      list:
        rows: div.card
        fields: {name: a.name, price: {css: b, type: price}}
        key: [name]
        next: auto
"""


def stock(web, row):
    rows = [row.format(n=n + 1, name=name) for n, name in enumerate(NAMES)]
    web["/1"] = page("".join(rows[:3]) + '<a href="/2">Next</a>')
    web["/2"] = page("".join(rows[3:]))


def test_try_reads_the_start_page_with_the_sites_own_headers(project, web):
    stock(web, OLD)
    project.env["TOKEN"] = "very-secret"
    project.site(SITE.replace("/1", "/1?t=${TOKEN}"), headers="{X-Team: blue}")
    assert "Tin lamp" in project.run("try", "shop") and "very-secret" not in project.output
    assert web.seen("/1")[0].headers["X-Team"] == "blue"
    assert not project.stored()


def test_try_reads_a_kept_page_and_sends_no_request(project, web):
    stock(web, OLD)
    project.site(SITE)
    project.crawl()
    stock(web, NEW)
    shown = json.loads(project.run("try", "shop", f"{web.url}/2", "--kept", "--json"))
    assert [item["name"] for item in shown["items"]] == NAMES[3:] and len(web.seen("/2")) == 1


def test_try_reads_a_saved_page_without_the_environment(project, web):
    project.site(SITE, headers="{X-Key: '${UNSET}'}")
    project.write("saved.html", OLD.format(n=1, name="Oak desk") + '<a href="/2">Next</a>')
    assert json.loads(project.run("try", "shop", "saved.html", "--json")) == {
        "items": [{"name": "Oak desk", "price": 1.5}],
        "links": [{"url": f"{web.url}/2", "page": "list"}],
    }


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["try", "shop", "gone.html"], "there is no file gone.html"),
        (["try", "shop", "--page", "lists"], "did you mean 'list'?"),
        (["learn", "name=x"], "give the URL or file"),
        (["learn", "sites", "price="], "needs a name and a value"),
        (["learn", "sites"], "Is a directory"),
        (["learn", "sites/shop.yaml", "-O", "sites/shop.yaml"], "add --force"),
        (["repair", "shop"], "has no items of shop"),
    ],
)
def test_a_wrong_call_is_explained(project, args, said):
    project.site(SITE)
    project.run(*args, exits=2)
    assert said in project.output and "Traceback" not in project.output


def test_a_page_that_cannot_be_fetched(project, web):
    project.run("learn", f"{web.url}/none", exits=1)
    assert "404" in project.output


def test_a_learned_site_crawls(project, web):
    stock(web, NEW)
    args = ["name=Tin lamp", "price=$2.50", "maker=Nobody", "-a", "http.delay=0", "-O", "sites/shop.yaml"]
    project.run("learn", f"{web.url}/1", *args, exits=3)
    assert 'maker: "Nobody" is not on the page' in project.output
    assert sorted(item["name"] for item in project.crawl()) == sorted(NAMES)


@pytest.mark.slow
def test_repair_writes_to_the_store_where_the_site_is_kept(each_project, web):
    project = each_project
    stock(web, OLD)
    file = project.site(SITE)
    project.run("sites", "push", file)
    file.unlink()
    before = project.crawl()
    assert "Nothing to repair" in project.run("repair", "shop", exits=1)
    stock(web, NEW)
    project.crawl(exits=3)
    assert "gives back 6 of 6 stored values" in project.run("repair", "shop", "--write")
    assert "# mine" in project.run("sites", "pull", "shop")
    assert project.crawl() == before


@pytest.mark.slow
def test_repair_goes_by_the_values_from_before_a_broken_run(project, web):
    stock(web, OLD)
    file = project.site(SITE.replace("price}}", "price}, full: {css: i, type: price}}"))
    before, text = project.crawl(), file.read_text()
    stock(web, '<div class="card"><a class="name">{name}</a><b>$0.99</b><u>${n}.50</u><em>${n}9.00</em></div>')
    project.crawl(exits=3)
    assert "+    fields:" in project.run("repair", "shop") and file.read_text() == text
    project.run("repair", "shop", "--write")
    assert project.crawl() == before
