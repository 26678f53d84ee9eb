import pytest
from support.events import news_of
from support.simulation import HOUR
from support.web import BOOKS

from crawler.health.accept import accept

KEYLESS = """
start: URL/
pages:
  p:
    rows: li
    fields: {code: b, name: i, state: u, price: {css: s, type: price}, was: {css: q, type: price}}
"""
TABLE = KEYLESS + "    key: code\n"


def row(n, **changed):
    state = "In stock" if n % 3 else "Sold out"
    return {
        "code": f"A{n}",
        "name": f"Lamp {chr(97 + n % 26)}{chr(97 + n // 26)}",
        "state": state,
        "price": 20.5 + n,
        "was": "",
    } | changed


def publish(sim, rows):
    sim.pages["/"] = "".join(
        "<li><b>{code}</b><i>{name}</i><u>{state}</u><s>{price}</s><q>{was}</q></li>".format(**each) for each in rows
    )


def values(sim):
    return [item.values for item in sim.items()]


def history(sim):
    return [change for batch in sim.store.scan_changes("shop") for change in batch]


BREAKS = {
    "one name": (lambda n: row(n, name="Northgate"), {"name"}),
    "one name on a part": (lambda n: row(n, name="Northgate") if n % 2 == 0 else row(n), {"name"}),
    "one price": (lambda n: row(n, price=0), {"price"}),
    "one new state": (lambda n: row(n, state="Add to basket"), {"state"}),
    "swapped": (lambda n: row(n, name=row(n)["state"], state=row(n)["name"]), {"name", "state"}),
    "in pence": (lambda n: row(n, price=2050 + 100 * n), {"price"}),
    "another kind": (lambda n: row(n, name=f"2024-03-{n % 28 + 1:02}"), {"name"}),
    "scattered": (lambda n: row(n, state=f"Near {row(n)['name'][-2:]}"), {"state"}),
    "a suffix": (lambda n: row(n, name=row(n)["name"] + " Read more"), {"name"}),
    "cut short": (lambda n: row(n, name=row(n)["name"][:-1] + "…"), {"name"}),
    "emptied": (lambda n: row(n, price=""), {"price"}),
    "emptied on a part": (lambda n: row(n, price="") if n % 3 == 0 else row(n), {"price"}),
}


@pytest.mark.parametrize("site", [TABLE, KEYLESS], ids=["keyed", "keyless"])
@pytest.mark.parametrize("kind", BREAKS)
def test_a_broken_field_is_held_until_the_old_values_are_back(sim, site, kind):
    broken, suspect = BREAKS[kind]
    publish(sim, map(row, range(30)))
    sim.run(site)
    before = values(sim)
    publish(sim, map(broken, range(30)))
    for _ in range(2):
        run = sim.run(site)
        assert (run.outcome, {each.field for each in run.suspects}) == ("degraded", suspect)
        assert (values(sim), history(sim), list(news_of(sim.store, run))) == (before, [], [])
    publish(sim, map(row, range(30)))
    assert (sim.run(site).outcome, values(sim), history(sim)) == ("ok", before, [])
    assert not [*sim.store.scan_items("shop", pending=True), *sim.store.scan_items("shop", held=True)]


@pytest.mark.parametrize("site", [TABLE, KEYLESS], ids=["keyed", "keyless"])
@pytest.mark.parametrize(
    "news",
    [
        lambda n: row(n, price=round((20.5 + n) * 0.3, 2), was=20.5 + n),
        lambda n: row(n, state="In stock"),
        lambda n: row(n, state="Sold out"),
        lambda n: row(n + 100),
        lambda n: row(n, name=row(n)["name"] + " (sold)") if n % 6 == 0 else row(n),
    ],
)
def test_true_news_raises_no_alarm_when_it_comes_or_when_it_goes(sim, site, news):
    for day in (row, news, news, row):
        publish(sim, map(day, range(30)))
        run = sim.run(site)
        assert (run.outcome, run.problems) == ("ok", [])
        assert sorted(item.values["price"] for item in sim.items() if not item.gone_time) == [
            day(n)["price"] for n in range(30)
        ]


def test_other_changes_are_stored_and_accept_applies_the_rest(sim):
    publish(sim, map(row, range(30)))
    sim.run(TABLE)
    publish(sim, [row(n, name="Northgate", price=9 if n == 4 else 20.5 + n) for n in range(31)])
    run = sim.run(TABLE)
    (suspect,) = run.suspects
    assert (suspect.held, suspect.samples[0].old, suspect.samples[0].new) == (31, "Lamp aa", "Northgate")
    assert '"Lamp aa" became "Northgate"' in run.problems[0]
    assert [(each.kind, each.item.values["name"], each.old) for each in news_of(sim.store, run)] == [
        ("changed", "Lamp ea", {"price": 24.5}),
        ("new", None, {}),
    ]
    run = accept(sim.store, "shop").run
    assert (set(sim.values("name")), len(history(sim))) == ({"Northgate"}, 31)
    assert len(list(news_of(sim.store, run, accepted=True))) == 30 and len(list(news_of(sim.store, run))) == 31
    assert sim.run(TABLE).outcome == "ok"


def test_accept_brings_in_held_rows(sim):
    publish(sim, map(row, range(10)))
    sim.run(KEYLESS)
    publish(sim, (row(n, price=2050 + 100 * n) for n in range(10)))
    sim.run(KEYLESS)
    assert (sim.store.count_items("shop"), accept(sim.store, "shop").applied, len(sim.items())) == (10, 10, 20)
    assert sum(bool(item.gone_time) for item in sim.items()) == 10
    assert sim.run(KEYLESS).problems == []


def test_young_counts_and_ages_are_true_news(sim):
    site = TABLE.replace("{css: s, type: price}", "{css: s, type: int}")
    publish(sim, (row(n, price=1 + n % 3, state=f"{n + 2} minutes ago") for n in range(20)))
    sim.run(site)
    publish(sim, (row(n, price=40 + 23 * n, state="1 day ago") for n in range(20)))
    assert sim.run(site).problems == []


def test_the_sites_name_is_held_on_one_new_page(sim):
    def publish_books(newest, title):
        sim.stock(range(newest, 0, -1))
        sim.pages = {path: f"<title>Page {path} – Northgate</title>{page}" for path, page in sim.pages.items()}
        sim.pages[f"/book/{newest}"] = f"<h1>{title}</h1><b>£3</b>"
        return sim.run(BOOKS + "incremental: true")

    publish_books(10, "Book 10")
    assert "the site's name" in publish_books(11, "Northgate").problems[0]


def test_an_edited_field_may_change_in_kind(sim):
    publish(sim, map(row, range(10)))
    sim.run(TABLE.replace("{css: s, type: price}", "s"))
    assert (sim.run(TABLE).outcome, sim.values("price")[0]) == ("ok", 20.5)


def test_an_incremental_site_holds_the_broken_field_of_new_pages_and_reads_them_again(sim):
    site = BOOKS + "incremental: true"
    sim.stock(range(20, 0, -1))
    sim.run(site)
    sim.stock(range(24, 0, -1))
    sim.pages |= {f"/book/{n}": f"<h1>Northgate</h1><b>£{n}.25</b>" for n in range(21, 25)}
    assert [sim.run(site).outcome for _ in range(2)] == ["degraded"] * 2
    assert [item.values["title"] for item in sim.items()[20:]] == [None] * 4
    sim.stock(range(24, 0, -1))
    assert sim.run(site).outcome == "ok" and "Book 24" in sim.values("title")


@pytest.mark.parametrize("site", [BOOKS, BOOKS + "incremental: {refresh: 1m}"], ids=["full", "incremental"])
@pytest.mark.parametrize("is_abandoned", [False, True])
def test_a_kill_at_any_write_shows_nothing_unjudged_and_loses_no_change(sim, site, is_abandoned):
    sim.stock(range(12))
    sim.run(site)
    for write in range(1, 200):
        sim.wait(HOUR // 30)
        sim.stock(range(12))
        sim.pages |= {f"/book/{n}": f"<h1>Northgate</h1><b>£{n}.25</b>" for n in range(6)}
        sim.pages["/book/11"] = f"<h1>Book 11</h1><b>£{write + 20}</b>"
        finished = sim.run(site, crash_at_write=write)
        assert "Northgate" not in sim.values("title")
        run = finished or sim.run(site, fresh=is_abandoned)
        assert (
            run.outcome == "degraded" and "Northgate" not in sim.values("title") and write + 20 in sim.values("price")
        )
        if finished:
            break
    assert len(history(sim)) == write > 10
