from itertools import chain, count

import pytest
from support.crashes import crashing
from support.events import events_of
from support.simulation import SimulatedWorker, Simulation
from support.sites import load
from support.web import BOOKS

from crawler.errors import InputError, StoreError
from crawler.housekeeping.copy import copy_store
from crawler.housekeeping.forget import check_field, forget_field, forget_site
from crawler.housekeeping.rename import rename_site
from crawler.housekeeping.undo import last_action, undo
from crawler.runs import site_files
from crawler.runs.records import runs_of
from crawler.snapshots.reading import KeptBodies
from crawler.store import connect, open_store
from crawler.store.events import ALL_KINDS

SITE = BOOKS + "incremental: {watch: [entry]}\n"


def two_days(store):
    sim = Simulation(store)
    sim.stock(range(6, 0, -1))
    sim.run(SITE)
    sim.stock(range(7, 0, -1), entry=lambda number: f"No. {number}" + " (sale)" * (number == 6))
    sim.run(SITE)
    store.put_record("of a kind that housekeeping does not know", "shop", "key", {})
    return sim


def everything(store, site):
    pages = list(chain(*store.scan_pages(site)))
    return {
        "items": list(chain(*store.scan_items(site))),
        "changes": list(chain(*store.scan_changes(site))),
        "pages": [(page, KeptBodies(store, site).read(page)) for page in pages],
        "bodies": list(chain(*store.scan_body_hashes(site))),
        "tasks": sorted((t for q in store.queues(site) for t in chain(*store.scan_tasks(q))), key=lambda t: t.id),
        "events": events_of(store, site, kinds=ALL_KINDS),
        "records": [(record.kind, record.key) for record in store.records_of(site)],
    }


def until_whole(store, job):
    """Kills the job at its first write, then at its second, and so on."""
    for write in count(1):
        with crashing(store, write) as crashes:
            job()
        if not crashes:
            return


def test_a_renamed_site_carries_on_however_often_the_rename_was_killed(store, tmp_path):
    sim = two_days(store)
    store.put_record("run", "shop-2", "1", {"site": "shop-2"})
    (tmp_path / "shop.yml").write_text(f"name: shop  # ours\n{SITE}")
    before = everything(store, "shop")
    assert all(before.values())
    with crashing(store, 4):
        rename_site(store, "shop", "books", tmp_path)
    with pytest.raises(InputError, match="sites rename shop books` has not finished"):
        sim.run(SITE)
    until_whole(store, lambda: rename_site(store, "shop", "books", tmp_path))
    assert everything(store, "books") == before and not any(everything(store, "shop").values())
    assert store.sites() == ["books", "shop-2"]
    assert (tmp_path / "books.yml").read_text() == f'name: "books"  # ours\n{SITE}'
    sim.run(SITE + "name: books")
    assert not [path for path in sim.asked if "book" in path]
    undo(store, "books")
    assert len(undo(store, "books").removed) == 1 and store.sites() == ["books", "shop-2"]


@pytest.mark.parametrize(
    ("new", "other_file", "message"),
    [
        ("a/b", "", "cannot name a site"),
        ("other", "start: https://other.test/", "there is a site 'other' already"),
        ("books", "extends: shop", "other.yaml extends shop"),
        ("used", "", "has results of 'used' already"),
    ],
)
def test_a_rename_that_would_break_something_is_refused(sim, tmp_path, new, other_file, message):
    two_days(sim.store).run(SITE + "name: used")
    (tmp_path / "shop.yaml").write_text(SITE)
    (tmp_path / "other.yaml").write_text(other_file)
    before = everything(sim.store, "shop")
    with pytest.raises(InputError, match=message):
        rename_site(sim.store, "shop", new, tmp_path)
    assert everything(sim.store, "shop") == before and (tmp_path / "shop.yaml").exists()


def test_a_site_that_is_being_crawled_is_left_alone(sim, tmp_path):
    SimulatedWorker(sim, load(SITE.replace("URL", "https://shop.test")))
    for job in (lambda: rename_site(sim.store, "shop", "books", tmp_path), lambda: forget_site(sim.store, "shop")):
        with pytest.raises(InputError, match="is being crawled"):
            job()
    assert sim.store.sites() == ["shop"]


def test_a_site_is_forgotten_but_for_its_pushed_file(store):
    sim = two_days(store)
    sim.run(SITE + "name: shop-2")
    site_files.put(store, "shop", SITE)
    other = everything(store, "shop-2")
    until_whole(store, lambda: forget_site(store, "shop"))
    left = {name: found for name, found in everything(store, "shop").items() if found}
    assert left == {"records": [("site_file", "shop")]} and everything(store, "shop-2") == other


def test_a_field_is_forgotten(store):
    sim = two_days(store)
    with pytest.raises(InputError, match="no field 'entri'; it has: entry, price, title"):
        check_field(store, "shop", "entri")
    forget_field(store, "shop", "entry")
    left = everything(store, "shop")
    assert "No. " not in str([left["items"], left["events"], left["tasks"], [page for page, _ in left["pages"]]])
    assert (
        len(sim.values("title")) == 7
        and not last_action(store, "shop")
        and "entry" not in str(runs_of(store, "shop")[-1].fields)
    )


def test_a_copy_there_and_back_is_the_same_and_carries_on(store, store_url, tmp_path):
    def copy(source_url, target_url):
        with open_store(source_url) as source, connect(target_url) as target:
            return list(copy_store(source, target))

    with open_store(first := f"sqlite:///{tmp_path}/first.db") as source:
        sim, before = two_days(source), everything(source, "shop")
        with crashing(store, 12):
            list(copy_store(source, store))
    with pytest.raises(StoreError, match="unfinished copy"):
        open_store(store_url)
    assert [(one.site, one.items) for one in copy(first, store_url)] == [("shop", 7)]
    with pytest.raises(InputError, match="not empty"):
        copy(first, store_url)
    copy(store_url, last := f"sqlite:///{tmp_path}/last.db")
    with open_store(last) as copied:
        assert everything(copied, "shop") == before
        sim.store, copied.now = copied, source.now
        sim.run(SITE)
        assert not [path for path in sim.asked if "book" in path]


def test_a_copy_made_during_a_crawl_loses_nothing_when_it_carries_on(store, store_url, tmp_path):
    with open_store(store_url) as crawled, open_store(f"sqlite:///{tmp_path}/copy.db") as target:
        sim = Simulation(crawled)
        sim.stock(range(20, 0, -1))
        worker, put_tasks = SimulatedWorker(sim, load(SITE.replace("URL", "https://shop.test"))), target.put_tasks

        def crawl_on(*args):
            put_tasks(*args)
            for _ in range(3):
                worker.step(sim.dice)

        for _ in range(5):
            worker.step(sim.dice)
        target.put_tasks = crawl_on
        (copied,) = copy_store(store, target)
        assert copied.has_tasks == store_url.startswith("sqlite")
        sim.store, target.now, target.put_tasks = target, crawled.now, put_tasks
        assert sim.run(SITE).outcome == "ok" and len(sim.items()) == 20


@pytest.mark.slow
def test_the_commands(project, web):
    web.stock(range(3))
    project.site(BOOKS)
    project.crawl()
    project.run("sites", "rename", "shop", "books")
    project.site(BOOKS + "      raw: b", name="books")
    assert 'null -> "£0.25"' in project.run("replay", "books", "--write")
    assert "undid the replay of" in project.run("undo", "books")
    project.run("store", "copy", "sqlite:///backup.db")
    project.run("sites", "forget", "books", exits=2)
    assert "--yes" in project.output and len(project.stored("books")) == 3
    project.run("sites", "forget", "books", "--yes")
    with open_store(f"sqlite:///{project.folder}/backup.db") as backup:
        assert (project.stored("books"), backup.count_items("books")) == ([], 3)
