"""Values are found and ordered as a reader expects."""

import pytest

from crawler.export.search import mentions, sort_key


@pytest.mark.parametrize(
    ("value", "search"),
    [
        ("İstanbul", "istanbul"),
        ("ISPARTA", "ısparta"),
        ("Große Straße", "GROSSE"),
        ("Cafe\u0301", "café"),
        ("Café", "CAFE\u0301"),
        ("ΟΔΟΣ", "οδοσ"),
        ("12\xa0kg", "12 kg"),
        ({"sizes": [{"name": "Öl"}]}, "öl"),
        (["sun", "easy"], "sun, easy"),
        ("https://a.example/k%C3%B6ln%20dom", "köln dom"),
        ("https://a.example/k%C3%B6ln", "%c3%b6"),
        (1250, "125"),
        ('say "hi"', '"HI"'),
    ],
)
def test_what_is_shown_is_found(value, search):
    assert mentions([None, value], search)


@pytest.mark.parametrize(
    ("value", "search"), [({"name": "x"}, "name"), ("text", ".*"), (None, "null"), ("かき", "がき")]
)
def test_nothing_else_is(value, search):
    assert not mentions([value], search)


@pytest.mark.parametrize(
    "values",
    [
        ["Äpfel", "apple", "Bean", "Éclair", "egg", "Łódź", "Lyon", "Øl", "Oslo", "Straße", "Strauß", "Zebra"],
        ["Ґанок", "дім", "Єва", "жито", "Іван", "йод", "ялина"],
        [-1, 9.5, 10, "10 kg", "a"],
        [["a", "z"], "b", ["c"]],
    ],
)
def test_the_order_is_alphabetical_in_any_script(values):
    keys = list(map(sort_key, values))
    assert keys == sorted(set(keys))


def test_only_what_is_empty_has_no_place():
    assert [sort_key(value) is None for value in (None, "", [], 0, False)] == [True, True, True, False, False]
