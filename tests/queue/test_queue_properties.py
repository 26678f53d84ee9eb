"""Seeded histories against a model site. Whatever happened before, a quiet run at the end must leave no gap."""

import random

import pytest
from support.simulation import HOUR, Redirect, Simulation
from support.web import BOOKS

from crawler.store import open_store

WATCHED = BOOKS + "incremental: {watch: [entry]}"
GRAPH = "start: URL/0\npages: {p: {follow: all, fields: {url: {builtin: url}, depth: {builtin: depth}}}}"


def seeded(on_sqlite, on_mongo):
    cases = [("sqlite", seed) for seed in range(on_sqlite)] + [("mongo", seed) for seed in range(on_mongo)]
    return pytest.mark.parametrize(("kind", "seed"), cases)


@pytest.fixture
def history(request, kind, seed):
    with open_store(request.getfixturevalue(f"{kind}_url")) as store:
        yield Simulation(store, seed)


@seeded(60, 2)
@pytest.mark.slow
def test_no_history_of_incremental_runs_leaves_a_gap(history):
    dice, site = history.dice, WATCHED
    books, editions = list(range(dice.randint(3, 25), 0, -1)), {}
    newest = books[0]

    def publish():
        history.stock(books, 4, entry=lambda n: f"No. {n} ed. {editions.get(n, 1)}")

    for _ in range(6):
        for _ in range(dice.choice([0, 0, 1, 3, 9])):
            books.insert(0, newest := newest + 1)
        if dice.random() < 0.3:  # a new edition goes to the top
            books.insert(0, revised := books.pop(dice.randrange(len(books))))
            editions[revised] = editions.get(revised, 1) + 1
        if dice.random() < 0.3 and len(books) > 8:
            del books[(at := dice.randrange(len(books) - 5)) : at + 5]
        if dice.random() < 0.15:
            site = site.replace("{entry: a}", "{entry: a, shelved: {value: true}}")
        if dice.random() < 0.15:
            site = site.replace("      price: {css: b, type", "      raw: b\n      price:  {css: b, type")
        publish()
        for path in history.pages:
            if dice.random() < dice.choice([0, 0, 0.3]):
                history.pages[path] = dice.choice([500, 404, "<p>Come back later</p>"] if "book" in path else [500])
        history.wait(dice.choice([HOUR, 24 * HOUR]))
        history.run(
            site,
            fresh=dice.choice([None, None, True]),
            workers=dice.choice([1, 1, 2]),
            crash_at_write=dice.choice([None, dice.randint(1, 40)]),
            **dice.choice([{}, {}, {}, {"scope__max_pages": "7"}, {"pages__shelf__next__max": "2"}]),
        )

    publish()
    history.wait(HOUR)
    history.run(site)  # this may only finish an earlier run
    history.run(site)
    stored = {"Book " + item.values["entry"].split()[1]: item.values for item in history.items()}
    assert len(stored) == len(history.items())
    for number in books:
        expected = {
            "entry": f"No. {number} ed. {editions.get(number, 1)}",
            "title": f"Book {number}",
            "price": number + 0.25,
        }
        expected |= {"shelved": True} if "shelved" in site else {}
        expected |= {"raw": f"£{number}.25"} if "raw:" in site else {}
        assert stored.get(f"Book {number}") == expected
    history.run(site)
    # A book that failed and then left the site is still asked for, for some weeks.
    assert not [path for path in history.asked if path.startswith("/book") and path in history.pages]


@seeded(6, 0)
@pytest.mark.slow
def test_runs_whose_limit_is_shorter_than_the_list_fill_it_in_the_end(history):
    dice, books = history.dice, list(range(60, 0, -1))
    limit = dice.randint(4, 9)
    for day in range(110):
        if day < 12:
            books.insert(0, 61 + day)
            del books[dice.randrange(len(books))]
        history.stock(books, 4)
        if day < 12 and dice.random() < 0.3:
            history.pages[dice.choice(list(history.pages))] = 500
        history.run(WATCHED, scope__max_pages=str(limit))
        assert len(history.asked) <= limit
    assert {item.values.get("title") for item in history.items()} >= {f"Book {number}" for number in books}


@seeded(25, 2)
def test_a_run_that_crashes_again_and_again_loses_and_doubles_nothing(history):
    history.stock(range(30))
    while (
        run := history.run(BOOKS, workers=history.dice.randint(1, 3), crash_at_write=history.dice.randint(5, 70))
    ) is None:
        pass
    assert history.values("price") == [number + 0.25 for number in range(30)]
    assert (run.outcome, run.tasks["done"], run.items) == ("ok", 36, 30)


def random_graph(dice, size):
    edges = {node: dice.sample(range(size), dice.randint(1, 3)) for node in range(size)}
    distances = {0: 0}
    for node in (queue := [0]):
        for target in edges[node]:
            if target not in distances:
                distances[target] = distances[node] + 1
                queue.append(target)
    return {
        f"/{node}": "".join(f'<a href="/{to}">x</a>' for to in targets) for node, targets in edges.items()
    }, distances


@seeded(25, 1)
def test_depth_is_the_shortest_distance_in_any_order_of_answers(history, seed):
    history.pages, distances = random_graph(random.Random(seed), 60)
    history.run(GRAPH, workers=1 + seed % 3, scope__max_depth="6")
    found = {int(item.values["url"].rpartition("/")[2]): item.values["depth"] for item in history.items()}
    assert found == {node: depth for node, depth in distances.items() if depth <= 6}
    assert len(history.asked) == len(found)


@seeded(25, 1)
def test_max_pages_is_exact_across_workers_and_counts_no_page_that_was_left_out(history, seed):
    history.pages = {f"/{n}": "".join(f'<a href="/{4 * n + i}">x</a>' for i in range(1, 5)) for n in range(2000)}
    history.pages |= {f"/{n}": "forbidden" for n in range(2, 2000, 4)}
    history.run(GRAPH, workers=1 + seed % 3, scope__max_pages=str(limit := 5 + 2 * seed))
    assert len(history.items()) == limit


STAND_INS = (
    "<title>Maintenance</title><h1>Back in a few minutes</h1>",
    "<div class=note><h1>Hetkinen</h1><p>Palaamme pian.</p></div>",
    "<h1>shop.test</h1><script>window._cf_chl_opt = {}</script>",
    Redirect("/"),
    503,
)
EDITS = (
    ("start: URL/shelf/1", "start: [URL/shelf/1, URL/outlet]"),
    ("pages:", "scope: {block: [/basket]}\npages:"),
    ("{entry: a}", "{entry: a, shelved: {value: true}}"),
    ("pages:", "incremental: {refresh: 1h}\npages:"),
)


@seeded(20, 1)
@pytest.mark.slow
def test_doubted_pages_limits_and_edits_store_nothing_false_and_the_last_quiet_days_leave_the_truth(history):
    dice = history.dice
    books = list(range(14, 0, -1))
    site = BOOKS

    def publish():
        history.stock(books)
        history.pages["/outlet"] = f'<ol><li><a href="/book/{books[0]}">No. {books[0]}</a></li></ol>'
        history.pages["/"] = '<div class=hero><h1>Welcome</h1><a href="/book/1">Book of the week</a></div>'
        history.wait(24 * HOUR)

    publish()
    history.run(site)
    for edit in dice.sample([*EDITS, None, None], 6):
        books[:0] = range(books[0] + dice.randint(0, 2), books[0], -1)
        del books[dice.randrange(1, len(books))]
        site = site.replace(*edit, 1) if edit else site
        publish()
        share = dice.choice([0, 0.2, 0.6])
        history.pages |= {
            path: dice.choice(STAND_INS) for path in history.pages if path != "/" and dice.random() < share
        }
        limit = dice.choice([None, None, 6])
        crash_at_write = dice.choice([None, None, dice.randint(1, 40)])
        overrides = {"scope__max_pages": str(limit)} if limit else {}
        history.run(site, fresh=True, workers=dice.choice([1, 2]), crash_at_write=crash_at_write, **overrides)
        titles = {item.values["title"]: item.gone_time for item in history.items()}
        assert [title for title in titles if not title.startswith("Book ")] == []
        assert not any(titles.get(f"Book {number}") for number in books)
    for _ in range(5):
        publish()
        run = history.run(site, fresh=True)
    live = {item.values["title"]: item.values["price"] for item in history.items() if not item.gone_time}
    assert run.outcome == "ok"
    assert live.items() >= {f"Book {number}": number + 0.25 for number in books}.items()
    assert not live.keys() & {f"Book {number}" for number in range(1, 15) if number not in books}
