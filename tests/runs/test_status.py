import pytest

from crawler.config import load
from crawler.config.catalog import Catalog
from crawler.report.summary import describe_site, status_table
from crawler.runs.known_sites import known_sites, note_deployed, note_origin
from crawler.runs.records import Run, Sample, Suspect, save_run
from crawler.runs.status import all_statuses, exit_code

SITE = "start: https://shop.test/\npages: {p: {fields: {name: h1}}}\n"
MINUTE = 60_000


@pytest.fixture
def statuses(store, tmp_path):
    def statuses(spiders=None):
        return {each.site: each for each in all_statuses(store, known_sites(store, Catalog(tmp_path), spiders))}

    return statuses


def ran(store, site, minutes_ago=0, outcome="ok", took=0, **more):
    start = store.now() - minutes_ago * MINUTE
    end = start + took * MINUTE
    save_run(store, Run(f"{site}{minutes_ago}", site, "", "", "", start, end, end_time=end, outcome=outcome, **more))


@pytest.mark.parametrize(("age", "took", "state"), [(74, 0, "ok"), (76, 0, "overdue"), (100, 99, "ok")])
def test_a_site_is_overdue_a_quarter_of_its_period_late(store, tmp_path, statuses, age, took, state):
    (tmp_path / "shop.yaml").write_text(SITE + "schedule: 1h")
    ran(store, "shop", 500, "failed")
    ran(store, "shop", age, took=took)
    status = statuses()["shop"]
    assert (status.state, status.exit_code) == (state, 3 if state == "overdue" else 0)
    assert status.next_run == status.run.start_time + 60 * MINUTE
    assert state in status_table([status]) and "next " in describe_site(status)


def test_retired_broken_and_new_sites_and_spiders(store, tmp_path, statuses):
    class Lamps:
        schedule = "1h"
        announce = ({"when": "changed", "where": "price < old.price"},)

    for site, outcome in (("closed", "failed"), ("renamed", "ok"), ("lamps", "ok"), ("quotes", "ok")):
        ran(store, site, 90, outcome)
    (tmp_path / "new.yaml").write_text(SITE + "schedule: 1d")
    (tmp_path / "file.yaml").write_text(SITE + "name: renamed")
    assert exit_code(statuses().values()) == 0
    (tmp_path / "file.yaml").write_text(SITE + "name: renamed\npagez: 1")
    found = statuses({"lamps": Lamps})
    states = {"closed": "retired", "lamps": "overdue", "new": "never run", "quotes": "ok", "renamed": "invalid"}
    assert {name: status.as_json()["state"] for name, status in found.items()} == states
    assert exit_code(found.values()) == 1 and "pagez" in describe_site(found["renamed"])


def test_site_files_are_loaded_again_only_when_they_or_their_bases_change(store, tmp_path, statuses, monkeypatch):
    (tmp_path / "_base.yaml").write_text("schedule: 1h")
    (tmp_path / "shop.yaml").write_text(SITE + "extends: _base")
    ran(store, "shop")
    statuses()
    with monkeypatch.context() as patch:
        patch.setattr(load, "load_site", None)
        assert statuses()["shop"].known.schedule == "1h"
    (tmp_path / "_base.yaml").write_text("schedule: 2h")
    assert statuses()["shop"].known.schedule == "2h"
    (tmp_path / "_base.yaml").unlink()
    assert statuses()["shop"].state == "invalid"


def test_a_site_given_by_path_or_another_name_is_retired_only_with_its_file(store, tmp_path, statuses):
    (tmp_path / "away").mkdir()
    files = {"away/far.yaml": {}, "near.yaml": {"name": "alias"}, "listed.yaml": {}}
    for path, overrides in files.items():
        (tmp_path / path).write_text(SITE)
        loaded = load.load_site(str(tmp_path / path), Catalog(tmp_path), overrides)
        note_origin(store, Catalog(tmp_path), loaded)
        ran(store, loaded.site.name, outcome="failed")
    assert [statuses()[name].state for name in ("far", "alias", "listed")] == ["failed"] * 3
    (tmp_path / "listed.yaml").write_text(SITE + "name: other")
    (tmp_path / "away/far.yaml").unlink()
    assert [statuses()[name].state for name in ("far", "alias", "listed")] == ["retired", "failed", "retired"]


def test_held_changes_show_old_beside_new(store, tmp_path, statuses):
    (tmp_path / "shop.yaml").write_text(SITE)
    suspect = Suspect("p", "name", "collapsed", 12, [Sample("https://shop.test/1", "Tin lamp", "Shop\x1b[2J")])
    ran(store, "shop", outcome="degraded", suspects=[suspect], counts={"doubted": 2, "unsafe_links": 3})
    status = statuses()["shop"]
    text = describe_site(status)
    assert "Tin lamp  Shop\ufffd[2J  https://shop.test/1" in text and "12 changes to 'name'" in text
    assert "--accept" in text and "2 doubted" in text and "3 left out that may log out" in text
    assert status.as_json()["held"][0]["samples"][0]["old"] == "Tin lamp"


def test_a_deployed_site_is_retired_only_where_a_sites_folder_lacks_it(store, tmp_path, statuses):
    ran(store, "shop", outcome="failed")
    note_deployed(store, "shop")
    on_the_server = all_statuses(store, known_sites(store, Catalog(tmp_path / "sites")))
    assert [(status.site, status.exit_code) for status in on_the_server] == [("shop", 1)]
    assert statuses()["shop"].state == "retired"
