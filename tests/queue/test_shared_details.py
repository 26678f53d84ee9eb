"""Rows without a `key` that lead to one detail page."""

import random

import pytest

QUOTES = """
start: URL/1
pages:
  list: {rows: p, fields: {quote: b, likes: {css: i, type: int}}, detail: {css: a, page: author}, next: "a[rel]"}
  author: {fields: {author: h1}}
"""
WORDS = "amber birch cedar dune ember fern gorse heath iris juniper kelp larch moss nettle oak pine".split()  # noqa: SIM905


def publish(sim, quotes, likes=lambda quote: 1):
    rows = [f'<p><b>{quote}</b><i>{likes(quote)}</i><a href="/{author}">by</a></p>' for quote, author in quotes]
    sim.pages = {f"/{author}": f"<h1>{author}</h1>" for _, author in quotes}
    for at in range(0, len(rows), 3):
        onward = f'<a rel="next" href="/{at // 3 + 2}">on</a>' if at + 3 < len(rows) else ""
        sim.pages[f"/{at // 3 + 1}"] = "".join(rows[at : at + 3]) + onward


def keys(sim):
    by_quote = {(item.values["quote"], item.values["author"]): item.key for item in sim.items()}
    assert len(by_quote) == len(sim.items())
    return by_quote


@pytest.mark.parametrize("extra", ["", "incremental: true"])
@pytest.mark.parametrize("seed", range(8))
def test_each_row_is_an_item_whose_key_outlasts_new_rows_and_new_orders(sim, seed, extra):
    dice, quotes, before = random.Random(seed), [], {}
    for words in (WORDS[:9], WORDS[9:10], [], WORDS[10:13], WORDS[13:]):
        quotes = [(word, dice.choice(["ann", "bo", "cy", "di", "ed", "flo"])) for word in words] + quotes
        if dice.random() < 0.3:
            dice.shuffle(quotes)
        publish(sim, quotes)
        run = sim.run(QUOTES + extra)
        assert (run.outcome, run.counts.get("new", 0), run.counts.get("changed", 0)) == ("ok", len(words), 0)
        assert keys(sim).keys() == set(quotes) and before.items() <= keys(sim).items()
        before = keys(sim)


def test_a_number_that_changes_in_such_rows_is_a_change_and_no_new_item(sim):
    quotes = [(word, "ann") for word in WORDS[:7]]
    publish(sim, quotes)
    sim.run(QUOTES)
    before = keys(sim)
    publish(sim, quotes[::-1], likes=lambda quote: 1 + len(quote) % 2)
    assert sim.run(QUOTES).counts.get("new", 0) == 0
    assert keys(sim) == before
    assert all(item.values["likes"] == 1 + len(item.values["quote"]) % 2 for item in sim.items())


@pytest.mark.parametrize("extra", ["", "incremental: true"])
def test_a_row_that_has_its_page_to_itself_stays_one_item_when_it_is_reworded(sim, extra):
    quotes = [(word, word.upper()) for word in WORDS[:12]]
    publish(sim, quotes)
    sim.run(QUOTES + extra)
    key = keys(sim)["amber", "AMBER"]
    publish(sim, [("quite another text", "AMBER"), *quotes[1:]])
    sim.run(QUOTES + extra)
    assert (keys(sim)["quite another text", "AMBER"], len(sim.items())) == (key, 12)


def test_a_row_that_is_shown_twice_is_one_item(sim):
    publish(sim, [("amber", "ann"), ("birch", "bo"), ("cedar", "cy"), ("amber", "ann")])
    sim.run(QUOTES)
    assert len(sim.items()) == 3


def test_a_row_whose_page_is_missing_is_stored_and_filled_in_later(sim):
    publish(sim, [("amber", "ann"), ("birch", "bo")])
    page = sim.pages.pop("/bo")
    sim.run(QUOTES)
    assert {"quote": "birch", "likes": 1} in [item.values for item in sim.items()]
    sim.pages["/bo"] = page
    sim.run(QUOTES)
    assert keys(sim).keys() == {("amber", "ann"), ("birch", "bo")}
