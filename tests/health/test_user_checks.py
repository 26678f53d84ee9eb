"""The functions of `CRAWLER_CHECKS`."""

import sys

from crawler.health.accept import accept
from crawler.runs.findings import Finding

LAMPS = """
start: URL/
pages:
  list: {rows: li, key: name, fields: {name: b, price: {css: i, type: int}}}
"""


def run_with(sim, lamps):
    sim.pages["/"] = "".join(f"<li><b>Lamp {number}</b><i>{20 + number}</i></li>" for number in range(lamps))
    return sim.run(LAMPS)


def test_a_finding_for_each_item_is_counted_and_more_than_were_accepted_are_an_alarm(sim):
    def no_dear_lamps(checked):
        for price in sorted(item["price"] for item in checked.items()):
            if price >= 47:
                yield Finding("dear_lamp", True, f"a lamp costs {price}")

    sim.checks = [no_dear_lamps]
    assert run_with(sim, 30).problems == ["a lamp costs 47 (and 2 more)"]
    accept(sim.store, "shop")
    assert run_with(sim, 30).outcome == "ok"
    assert run_with(sim, 31).outcome == "degraded"


def test_a_check_that_exits_is_an_alarm(sim):
    sim.checks = [lambda checked: sys.exit(0)]
    assert [finding.code for finding in run_with(sim, 30).alarms] == ["check_failed"]
