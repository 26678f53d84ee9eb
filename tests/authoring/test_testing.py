import json
import shutil

from support.web import Answer, links

from crawler.authoring.testing.cases import Outcome
from crawler.authoring.testing.differences import differences

SHOP = """
    start: URL/?key=${SHOP_KEY}
    pages:
      list: {rows: a, fields: {code: {attr: href}}, detail: {css: a, format: "{}?key=${SHOP_KEY}", page: product}}
      product: {fields: {name: h1, price: {css: b, type: price}, sale: s, added: {css: i, type: date}}}
"""


def test_saved_pages_test_a_site_file_with_no_store_network_or_secret(project, web):
    project.env["SHOP_KEY"] = secret = "k3y5d41402abc4b2a76"
    web["/"] = links(*(f"/p{n}" for n in range(12)))
    for n in range(12):
        sale = "<s>Sale</s>" * (n == 7)
        web[f"/p{n}"] = Answer(f"<h1>Lamp {n}</h1><b>${n}.50</b>{sale}<i>yesterday</i><!-- {secret} -->")
    project.site(SHOP)
    project.crawl()
    assert "updated (pages: 3," in project.run("test", "--update")
    folder = project.folder / "sites/tests/shop"
    assert not any(secret in path.read_text() for path in folder.iterdir())

    path = folder / "product-2.expected.json"
    saved = json.loads(path.read_text())
    assert (saved["items"][0]["sale"], saved["items"][0]["code"]) == ("Sale", "/p7")
    saved["source"]["fetched_at"] = 86_400 * 3
    saved["items"][0]["added"] = "1970-01-03"
    path.write_text(json.dumps(saved))
    del project.env["SHOP_KEY"]
    shutil.rmtree(project.folder / "data")
    web.close()
    assert "shop: ok" in project.run("test")

    project.site(SHOP.replace("sale: s", "sale: u").replace(", type: price", ""))
    report = project.run("test", "shop", exits=1)
    assert '- 7.5\n      + "$7.50"' in report
    assert "pages.product.fields.sale finds nothing" in report
    assert "price" not in project.run("test", "shop", "--update", exits=1)
    assert not (project.folder / "data").exists()


def test_having_nothing_to_test_is_no_success(project):
    project.run("test", exits=2)
    assert "--update" in project.output


def test_a_missing_row_does_not_shift_the_others():
    rows = [{"n": n} for n in range(5)]
    assert list(differences(Outcome(rows), Outcome(rows[1:]))) == ["missing items: 1", '  - {"n": 0}']


def test_a_link_s_row_is_compared_by_field():
    old, new = (Outcome([], [{"url": "u", "row": {"a": 1, "b": b}}]) for b in (2, None))
    assert list(differences(old, new)) == ["row.b of links: 1", "  - 2", "  + null"]
