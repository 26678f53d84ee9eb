"""Values that were clicked in JSON."""

import json

from crawler.authoring.learn.from_json import values_of
from crawler.authoring.learn.site import learn_site
from crawler.documents.page import Page


def clicked(data, *texts):
    """Each field is named as the page calls its value."""
    page = Page("https://api.test/things", json.dumps(data).encode())
    values = [next(value for value in values_of(page) if value == text) for text in texts]
    result = learn_site([page], {value.key or f"cell_{value.steps[-1]}": [value] for value in values})
    assert result.doubts == []
    return result.items[0]


def test_properties_belong_to_their_record():
    def ruling(n):
        properties = [{"field": "party", "value": f"Party {n}"}, {"field": "dated", "value": f"2024-07-0{n}"}]
        return {"title": f"Ruling {n}", "kind": "pdf", "pages": n, "metadata": properties}

    items = clicked({"items": list(map(ruling, range(1, 5)))}, "Party 2", "2024-07-03")
    assert items == [{"party": f"Party {n}", "dated": f"2024-07-0{n}"} for n in range(1, 5)]


def test_rows_may_be_lists_of_cells():
    items = clicked([["Oak", "Tall"], ["Elm", "Wide"], ["Ash", "Pale"]], "Elm", "Pale")
    assert items[0] == {"cell_0": "Oak", "cell_1": "Tall"}


def test_one_record_takes_its_inner_list_whole():
    record = {"id": 7, "name": "Lamp", "makers": [{"firm": "Ash", "town": "Hull"}, {"firm": "Elm", "town": "York"}]}
    assert clicked(record, "Lamp", "Elm") == [{"name": "Lamp", "firm": ["Ash", "Elm"]}]


def test_a_price_that_is_written_as_text_is_not_doubted():
    items = clicked([{"name": "Lamp", "unit price": "3.50"}, {"name": "Desk", "unit price": "12"}], "Desk", "3.50")
    assert [item["unit price"] for item in items] == [3.5, 12]
