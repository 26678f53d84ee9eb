"""Findings: what they say, how they end, and what the user can state or accept."""

import json
from pathlib import Path

import pytest
from support.simulation import HOUR
from support.sites import load

from crawler.errors import InputError
from crawler.health import surprise
from crawler.health.accept import accept
from crawler.health.surprise import Rarity
from crawler.housekeeping.undo import undo
from crawler.report.summary import describe_site
from crawler.runs.findings import Cause, Code, Finding
from crawler.runs.status import site_status
from crawler.snapshots.replay import replay
from crawler.store.migration import health

DAY = 24 * HOUR
LAMPS = """
start: URL/
pages:
  list: {rows: li, key: name, fields: {name: b, price: {css: i, type: price}, maker: .maker}}
"""


def lamps(numbers=range(30), times=1, maker="maker", name="Lamp {}"):
    row = '<li><b>{}</b><i>${:.2f}</i><u class="{}">Works of {}</u></li>'
    return "".join(row.format(name.format(n), (20.5 + n) * times, maker, chr(0x410 + n)) for n in numbers)


def next_day(sim, page, site=LAMPS, **overrides):
    sim.wait(DAY)
    sim.pages["/"] = page
    return sim.run(site, **overrides)


def live(sim):
    return [item.values for item in sim.items() if not item.gone_time]


def codes(run):
    return [finding.code for finding in run.alarms]


def test_what_the_site_stands_by_is_believed_after_three_days(sim):
    next_day(sim, lamps())
    runs = [next_day(sim, lamps(times=100)) for _ in range(5)]
    assert [run.outcome for run in runs] == ["degraded"] * 3 + ["ok"] * 2
    (finding,) = runs[2].alarms
    assert (finding.code, finding.page, finding.field) == ("unusual_values", "list", "price")
    assert finding.since == runs[0].start_time and runs[2].start_time < finding.until <= runs[3].start_time
    assert [one.code for one in runs[3].findings] == ["believed"] and "scrapy undo shop" in runs[3].problems[0]
    assert (sim.values("price")[0], runs[4].findings) == (2050, [])


def test_time_vouches_for_nothing_while_another_field_has_lost_its_place(sim):
    next_day(sim, lamps())
    for _ in range(5):
        run = next_day(sim, lamps(times=100, maker="other"))
    assert (codes(run), sim.values("price")[0]) == (["unusual_values", "field_emptied"], 20.5)


def test_what_was_believed_and_then_undone_waits_for_the_user(sim):
    next_day(sim, lamps())
    for _ in range(4):
        next_day(sim, lamps(times=100))
    undo(sim.store, "shop")
    for _ in range(5):
        run = next_day(sim, lamps(times=100))
    assert (run.outcome, run.alarms[0].until, sim.values("price")[0]) == ("degraded", None, 20.5)
    assert codes(run) == ["unusual_values"]  # nothing has moved, so there is nothing to repair


@pytest.mark.parametrize(("rest", "outcome"), [({"people": None}, "ok"), ({"persons": 4}, "degraded")])
def test_time_vouches_for_a_null_and_not_for_a_key_that_is_gone(sim, rest, outcome):
    site = "start: URL/\npages: {p: {rows: {jmes: '[*]'}, key: id, fields: {id: {jmes: id}, people: {jmes: people}}}}"
    next_day(sim, json.dumps([{"id": n, "people": n} for n in range(20)]), site)
    for ids in [range(20)] + [range(20, 40)] * 4:
        run = next_day(sim, json.dumps([{"id": n, **rest} for n in ids]), site)
    assert run.outcome == outcome


@pytest.mark.parametrize(("text", "prices"), [("$20.50v", [20.5] * 5), ("Ask us", [20.5] * 3 + [None] * 2)])
def test_a_garbled_value_erases_nothing_and_words_in_its_place_wait(sim, text, prices):
    next_day(sim, lamps())
    found = []
    for _ in range(5):
        assert next_day(sim, lamps().replace("$20.50", text)).outcome == "ok"
        found += [values["price"] for values in live(sim) if values["name"] == "Lamp 0"]
    assert found == prices


@pytest.mark.parametrize("name", ["<em>Name</em>Lamp {}", "Name: Lamp {}", "Lamp {} (new)"])
def test_keys_that_all_gain_a_label_are_held_until_they_are_accepted(sim, name):
    next_day(sim, lamps())
    before = live(sim)
    for _ in range(5):
        assert codes(next_day(sim, lamps(name=name))) == ["keys_changed"]
    assert live(sim) == before
    accept(sim.store, "shop")
    assert (next_day(sim, lamps(name=name)).outcome, len(live(sim))) == ("ok", 30)
    assert live(sim) != before


def test_the_same_values_under_new_urls_are_the_same_items(sim):
    site = "start: URL/\npages: {list: {follow: {css: a, page: p}}, p: {fields: {name: h1}}}"
    for folder in ("old", "new"):
        sim.pages = {f"/{folder}/{n}": f"<h1>Lamp of {chr(0x410 + n)}</h1>" for n in range(8)}
        run = next_day(sim, "".join(f'<a href="{path}">See</a>' for path in sim.pages), site)
    assert (run.findings, run.counts["new"], len(sim.items()), len(live(sim))) == ([], 0, 8, 8)


def test_items_are_marked_gone_whatever_else_the_run_found(sim):
    next_day(sim, lamps())
    run = next_day(sim, lamps(range(29), maker="other"))
    assert (codes(run), run.causes, len(live(sim))) == (["field_emptied"], {Cause.REDESIGN}, 29)


@pytest.mark.parametrize(("size", "outcome"), [(25, "ok"), (9, "degraded")])
def test_a_steady_list_that_shrinks_waits_three_days(sim, size, outcome):
    for _ in range(8):
        next_day(sim, lamps())
    days = [(next_day(sim, lamps(range(size))).outcome, len(live(sim))) for _ in range(4)]
    assert days == [(outcome, 30)] * 3 + [("ok", size)]


def test_a_dip_that_is_taken_back_teaches_no_tolerance(sim):
    for size in (30, 24, 30, 30, 30, 30, 30, 24):
        next_day(sim, lamps(range(size)))
    assert len(live(sim)) == 30


def test_a_list_that_is_short_every_weekend_is_soon_no_alarm(sim):
    outcomes = [next_day(sim, lamps(range(size))).outcome for size in (28, 30, 29, 8) * 3]
    assert outcomes[3::4] == ["degraded", "degraded", "ok"]


def test_a_dip_whose_items_stay_away_is_no_alarm_the_second_time(sim):
    days = enumerate((28, 30, 29, 8) * 2)
    outcomes = [next_day(sim, lamps(range(30 * day, 30 * day + size))).outcome for day, size in days]
    assert outcomes[3::4] == ["degraded", "ok"]


@pytest.mark.parametrize(("template", "alarms"), [("", []), ("<p hidden>No results</p>", ["list_unmatched"])])
def test_a_list_that_has_begun_to_say_that_it_is_empty_is_so(sim, template, alarms):
    frame = f"<h1>Lamps</h1>{template}<p>All that we have.</p><ul>{{}}</ul>"
    next_day(sim, frame.format(lamps(range(2))))
    for _ in range(2):
        assert codes(next_day(sim, frame.format("<p>No active offers.</p>"))) == alarms
        assert len(live(sim)) == (2 if alarms else 0)


def test_a_list_may_fall_as_far_as_it_has_risen(sim):
    for size in (5, 5, 5, 20, 21, 20, 5):
        run = next_day(sim, lamps(range(size)))
    assert (run.findings, len(live(sim))) == ([], 5)


def test_accept_marks_what_was_waiting_as_gone(sim):
    next_day(sim, lamps())
    next_day(sim, lamps(range(5)))
    assert (accept(sim.store, "shop").gone, len(live(sim))) == (25, 5)
    assert next_day(sim, lamps(range(5))).findings == []


def test_an_accepted_alarm_is_a_remark_until_it_grows(sim):
    def page(unreadable):
        return lamps().replace("</i>", "v</i>", unreadable)

    assert codes(next_day(sim, page(6))) == ["unreadable_values"]
    accept(sim.store, "shop")
    assert [codes(next_day(sim, page(count))) for count in (6, 20)] == [[], ["unreadable_values"]]


def test_one_field_is_accepted_and_another_stays_held(sim):
    next_day(sim, lamps())
    makers = sim.values("maker")
    next_day(sim, lamps(times=100, maker="other"))
    with pytest.raises(InputError, match="a field 'name'"):
        accept(sim.store, "shop", "name")
    accept(sim.store, "shop", "price")
    status = site_status(sim.store, "shop")
    assert (sim.values("price")[0], sim.values("maker")) == (2050, makers)
    assert status.needs_attention and [suspect.field for suspect in status.held] == ["maker"]
    assert codes(next_day(sim, lamps(times=100, maker="other"))) == ["field_emptied"]


def test_accept_changes_nothing_once_a_replay_has_mended_what_was_held(sim):
    mended = LAMPS.replace(".maker", ".brand")
    next_day(sim, lamps())
    next_day(sim, lamps(maker="brand"))
    replay(sim.store, load(mended.replace("URL", "https://shop.test")), write=True)
    assert site_status(sim.store, "shop").held == [] and accept(sim.store, "shop").is_needless
    assert codes(next_day(sim, lamps(maker="other"), mended)) == ["field_emptied"]


def test_the_history_outlives_an_edit_to_start_and_a_call_keeps_its_own(sim):
    sim.pages["/outlet"] = lamps([40], maker="other")
    next_day(sim, lamps())
    assert sim.run(LAMPS, start="https://shop.test/outlet").findings == []
    run = next_day(sim, lamps(range(29), maker="other"), LAMPS.replace("URL/", "[URL/, URL/outlet]"))
    assert codes(run) == ["field_emptied"]
    assert [item.values["name"] for item in sim.items() if item.gone_time] == ["Lamp 29"]


@pytest.mark.parametrize(("answer", "cause"), [(503, Cause.OUTAGE), ("", Cause.OUTAGE), (404, Cause.SETUP)])
def test_an_outage_is_not_sent_to_repair(sim, answer, cause):
    next_day(sim, lamps())
    run = next_day(sim, answer)
    assert run.causes == {cause} and "repair" not in run.problems[0]


def test_a_cookie_banner_does_not_make_a_redesign_an_outage(sim):
    next_day(sim, lamps())
    run = next_day(sim, f"<div class=new><h2>We value your privacy</h2>{'<p>A lamp, as it now looks.' * 200}</div>")
    assert run.causes == {Cause.REDESIGN}


@pytest.mark.parametrize(
    ("expect", "size", "alarms", "still_live"),
    [
        ("{items: {min: 29}}", 28, ["expect_items"], 30),
        ("{items: {max: 30}}", 31, ["expect_items"], 31),
        ("{gone: {max: 5%}}", 28, ["expect_gone"], 30),
        ("{gone: {max: 2}}", 28, [], 28),
        ("{gone: {max: 100%}}", 3, [], 3),
        ("{items: {max: 30}, ignore: expect_items}", 31, [], 31),
    ],
)
def test_a_stated_bound_replaces_the_learnt_one_and_time_does_not_overrule_it(sim, expect, size, alarms, still_live):
    site = f"{LAMPS}expect: {expect}"
    assert next_day(sim, lamps(), site).findings == []
    for _ in range(5):
        assert (codes(next_day(sim, lamps(range(size)), site)), len(live(sim))) == (alarms, still_live)


def test_an_item_that_fails_an_expectation_is_held_from_the_first_run(sim):
    site = LAMPS + "expect: {values: 'price < `49`'}"
    assert (codes(next_day(sim, lamps(), site)), len(live(sim))) == (["expect_values"], 29)
    before = live(sim)
    for _ in range(4):
        run = next_day(
            sim, lamps().replace('$20.50</i><u class="maker">Works', '$60.50</i><u class="maker">Mill'), site
        )
        assert (codes(run), live(sim)) == (["expect_values"], before)
    accept(sim.store, "shop")
    assert sim.values("price")[-2:] == [49.5, 60.5]


@pytest.mark.parametrize("expect", ["{gone: {max: lots}}", "{items: {min: 5, max: 4}}", "{values: 'price >'}"])
def test_a_wrong_expectation_is_refused(expect):
    with pytest.raises(InputError, match="expect"):
        load(f"{LAMPS.replace('URL', 'https://shop.test')}expect: {expect}")


def test_a_check_of_the_users_own(sim):
    def no_dear_lamps(checked):
        if any(item["price"] > 45 for item in checked.items()):
            yield Finding("dear_lamp", True, "a lamp costs over 45")

    def broken(checked):
        raise KeyError("cost")

    sim.checks = [no_dear_lamps, broken]
    run = next_day(sim, lamps())
    assert (run.outcome, codes(run), len(live(sim))) == ("degraded", ["dear_lamp", "check_failed"], 30)


def test_a_baseline_of_an_older_store_still_says_what_is_normal(sim):
    run = next_day(sim, lamps())
    sim.store.delete_record("track", "shop", run.history_id)
    baseline = {"track": run.scope_id, "time": run.start_time, "fills": {"list/maker": [30, 30]}, "item_counts": [30]}
    sim.store.put_record("track", "shop", run.scope_id, baseline)
    for _ in range(2):
        health.migrate(sim.store, "shop")
    assert codes(next_day(sim, lamps(range(9), maker="other"))) == ["field_emptied", "list_shrank"]


@pytest.mark.parametrize("among", [5, 40, 5000])
@pytest.mark.parametrize("rarity", Rarity)
def test_more_hits_are_never_less_surprising_and_history_explains_them(among, rarity):
    hits = range(0, among + 1, among // 5)
    chances = [surprise.chance(count, among, rarity, 0.05, 40) for count in hits]
    assert chances == sorted(chances, reverse=True) and chances[0] == 1 and chances[-1] < surprise.ALARMING
    assert all(surprise.chance(count, among, rarity, count / among, 40) > surprise.UNUSUAL for count in hits)


def test_samples_of_long_texts_show_where_they_differ(sim):
    def page(end):
        return lamps().replace("</u>", f"{' and Sons' * 20}{end}</u>")

    next_day(sim, page(""))
    sample = next_day(sim, page(" Read more")).suspects[0].samples[0]
    assert sample.old.startswith("…") and sample.new == f"{sample.old} Read more"


@pytest.mark.parametrize("code", Code)
def test_the_manual_explains_every_code(code):
    manual = (Path(__file__).parents[2] / "docs/health.md").read_text("utf-8")
    assert f"`{code}`: {code.description}\n\n    " in manual


SEARCHES = """
start: {url: "URL/search?q={q}", each: {q: [oak, elm]}}
pages:
  list: {rows: {jmes: results}, key: id, fields: {id: {jmes: id}}}
"""


def found(numbers, total):
    return json.dumps({"total": total, "results": [{"id": number} for number in numbers]})


@pytest.mark.parametrize("site", [SEARCHES, SEARCHES.replace("key: id", "key: id, next: {jmes: next}")])
def test_a_capped_search_keeps_only_its_own_items_from_being_gone(sim, site):
    sim.pages = {"/search?q=oak": found(range(9), 9), "/search?q=elm": found(range(100, 125), 500)}
    sim.run(site)
    sim.pages = {"/search?q=oak": found(range(1, 9), 8), "/search?q=elm": found(range(102, 127), 502)}
    assert codes(sim.run(site)) == ["list_unfinished"]
    accept(sim.store, "shop")
    assert codes(sim.run(site)) == []
    assert [item.values["id"] for item in sim.items() if item.gone_time] == [0]
    sim.pages["/search?q=elm"] = found(range(101, 127), 26)
    sim.run(site)
    assert sorted(item.values["id"] for item in sim.items() if item.gone_time) == [0, 100]


def test_an_apis_mere_message_is_an_outage_and_no_redesign(sim):
    site = SEARCHES.replace("[oak, elm]", "[oak]")
    sim.pages["/search?q=oak"] = found(range(9), 9)
    sim.run(site)
    sim.pages["/search?q=oak"] = json.dumps({"message": "Rate limit exceeded", "retry_in": 60})
    for _ in range(2):
        (finding,) = sim.run(site).findings
        assert (finding.cause, "Rate limit exceeded" in finding.message) == (Cause.OUTAGE, True)
    assert len(live(sim)) == 9


def test_an_accepted_finding_no_longer_says_that_it_holds_values(sim):
    next_day(sim, lamps())
    assert "are kept" in next_day(sim, lamps(times=100)).problems[0]
    (problem,) = accept(sim.store, "shop", "price").run.problems
    assert problem.endswith("became 2050.0 at https://shop.test/")


def test_the_rows_of_a_category_that_stays_empty_are_gone(sim):
    site = LAMPS.replace("pages:", "pages:\n  home: {follow: {css: a, page: list}}")
    sim.pages = {f"/{n}": f"<ul>{lamps(range(2 * n, 2 * n + 2))}</ul>" for n in range(15)}
    home = "".join(f'<a href="/{n}">Shelf</a>' for n in range(15))
    next_day(sim, home, site)
    sim.pages["/3"] = "<ul></ul>"
    assert (codes(next_day(sim, home, site)), len(live(sim))) == ([], 30)
    assert (codes(next_day(sim, home, site)), len(live(sim))) == ([], 28)


def test_a_start_page_without_rows_ends_its_items_only_once_that_is_accepted(sim):
    next_day(sim, f"<ul>{lamps()}</ul>")
    for _ in range(5):
        assert (codes(next_day(sim, "<ul></ul>")), len(live(sim))) == (["list_unmatched"], 30)
    accept(sim.store, "shop")
    for _ in range(5):
        run = next_day(sim, "<ul></ul>")
    assert (run.outcome, live(sim)) == ("ok", [])


def test_an_inserted_column_is_one_finding(sim):
    site = """
    start: URL/
    pages:
      list:
        rows: tbody tr
        key: name
        fields: {name: "td:nth-child(1)", town: "td:nth-child(2)", staff: {css: "td:nth-child(3)", type: int}}
    """

    def table(heading="", cell=""):
        rows = (f"<tr>{cell.format(n)}<td>Firm {n}</td><td>Town {n % 7}</td><td>{n + 20}</td></tr>" for n in range(30))
        return f"<table><thead><tr>{heading}<th>Name</th><th>Town</th><th>Staff</th><tbody>{''.join(rows)}</table>"

    next_day(sim, table(), site)
    before = live(sim)
    run = next_day(sim, table("<th>Code</th>", "<td>X{}</td>"), site)
    (finding,) = site_status(sim.store, "shop").as_json()["findings"]
    assert (finding["code"], finding["page"], finding["field"]) == ("field_moved", "list", None)
    (problem,) = run.problems
    assert all(f"'{name}'" in problem for name in ("name", "town", "staff"))
    assert live(sim) == before


def test_a_few_new_rows_that_lack_a_field_hold_no_other_rows_value(sim):
    for first in (0, 12, 24):
        next_day(sim, lamps(range(first, first + 12)))
    run = next_day(sim, lamps(range(36, 45)) + lamps(range(45, 48), maker="other"))
    assert (run.outcome, sum(values["maker"] is None for values in live(sim))) == ("ok", 3)


def test_status_does_not_head_an_undone_run_with_ok(sim):
    next_day(sim, lamps())
    undo(sim.store, "shop")
    assert "undone (it was ok)" in describe_site(site_status(sim.store, "shop")).splitlines()[0]


def test_a_list_that_is_new_every_day_is_compared_with_its_last_sound_day(sim):
    next_day(sim, lamps())
    for first in (30, 60, 90):
        assert codes(next_day(sim, lamps(range(first, first + 30), times=0))) == ["unusual_values"]
    assert 0 not in [item.values["price"] for item in sim.items()]


def test_a_list_that_is_sorted_by_price_may_grow_at_its_dear_end(sim):
    next_day(sim, lamps(range(900)))
    assert next_day(sim, lamps(range(950))).findings == []
