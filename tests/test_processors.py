from itemloaders.processors import MapCompose, TakeFirst
from scrapy.http import HtmlResponse
from scrapy.loader import ItemLoader

from crawler.processors import to_date, to_datetime, to_int, to_price, to_url

BODY = """<html lang=de><base href=/shop/><b>1.250 €</b><i>ausverkauft</i><u>0</u><a href="a b">x</a><time>3. Mai 2024 12:00</time>"""


class ProductLoader(ItemLoader):
    default_output_processor = TakeFirst()
    price_in, stock_in, sold_in = MapCompose(to_price), MapCompose(to_int), MapCompose(to_int)
    link_in, day_in, time_in = MapCompose(to_url), MapCompose(to_date), MapCompose(to_datetime)


def test_a_hand_written_loader_reads_values_as_a_site_file_does(caplog):
    response = HtmlResponse("https://shop.test/", body=BODY, encoding="utf-8")
    loader = ProductLoader(item={}, response=response, timezone="Europe/Berlin")
    for name, css in {"price": "b", "stock": "i", "sold": "u", "day": "time", "time": "time"}.items():
        loader.add_css(name, f"{css}::text")
    loader.add_css("link", "a::attr(href)")
    assert loader.load_item() == {
        "price": 1250, "sold": 0, "day": "2024-05-03", "time": "2024-05-03T10:00:00+00:00",
        "link": "https://shop.test/shop/a%20b",
    }  # fmt: skip
    assert "ausverkauft" in caplog.text


def test_a_loader_for_one_row_knows_its_pages_language_and_address():
    response = HtmlResponse("https://shop.test/", body=BODY, encoding="utf-8")
    for selector in (response.css("body")[0], response.css("body")):
        loader = ProductLoader(item={}, selector=selector)
        loader.add_css("price", "b::text")
        loader.add_css("link", "a::attr(href)")
        loader.add_value("day", "03/05/2024")
        assert loader.load_item() == {"price": 1250, "link": "https://shop.test/shop/a%20b", "day": "2024-05-03"}
