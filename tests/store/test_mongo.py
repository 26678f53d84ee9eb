"""MongoDB as it is really run."""

import threading
from contextlib import ExitStack

import pytest
from support.events import write_items
from support.project import wait_until
from support.servers import free_port, need, serving

from crawler.changes.writes import move_items
from crawler.errors import StoreError
from crawler.items import StoredItem
from crawler.store import open_store
from crawler.store.mongo import MongoClient
from crawler.store.mongo.driver import errors
from crawler.tasks import Task


def item(key, **values):
    return StoredItem(key, "p", f"https://shop.test/{key}", values, 1000, 1000, 1000)


@pytest.fixture
def db(mongo_url):
    with MongoClient(mongo_url) as client:
        yield client.get_database()


WRITES = {
    "record": lambda store, who: store.put_record("n", "shop", "n", {"by": who}),
    "task": lambda store, who: store.put_tasks("shop/1", [Task("a", who)]),
    "item": lambda store, who: store.put_items("shop", [item("a", by=who)]),
}


def test_a_holder_that_stalled_cannot_write_over_its_successor(mongo_url, db):
    with open_store(mongo_url) as stalled, open_store(mongo_url) as successor:
        for kind, write in WRITES.items():
            attempts = []

            def work(write=write, attempts=attempts):
                attempts.append(1)
                if len(attempts) == 1:
                    db.sites.update_one({"_id": "shop"}, {"$set": {"expires": 0}})
                    successor.atomically("shop", lambda: write(successor, "successor"))
                    write(stalled, "stalled")

            stalled.atomically("shop", work)
            assert len(attempts) == 2, f"{kind}: it must begin again, from what its successor left"
            assert "stalled" not in str(list(db[f"{kind}s"].find()))


def test_options_in_the_url_cannot_break_reads_or_the_lock(mongo_url):
    options = "w=0&readPreference=secondary&maxStalenessSeconds=120&readConcernLevel=snapshot&socketTimeoutMS=45000"
    with open_store(f"{mongo_url}?{options}") as store, open_store(f"{mongo_url}?{options}", patience=0.3) as other:
        store.atomically("shop", lambda: store.put_items("shop", [item("a", n=1)]))
        assert other.get_items("shop", ["a"]) == {"a": item("a", n=1)}
        with pytest.raises(StoreError, match="locked"):
            store.atomically("shop", lambda: other.atomically("shop", lambda: None))
        assert store._client.options.pool_options.socket_timeout == 45


def test_an_index_of_the_user_s_costs_no_item(mongo_url, db, caplog):
    items = [item("a", language="en"), item("b", language="Klingon"), item("c", place="here"), item("d", name="x")]
    with open_store(mongo_url) as store:
        db.items.create_index([("name", "text")])
        db.items.create_index([("place", "2dsphere")])
        store.atomically("shop", lambda: store.put_items("shop", items))
        assert list(store.scan_items("shop")) == [items]
        assert db.items.count_documents({"$text": {"$search": "x"}}) == 1
        assert len([record for record in caplog.records if "index of your own" in record.message]) == 1
        db.items.create_index("name", unique=True, sparse=True)
        with pytest.raises(StoreError, match=r"unique index of your own on `items` \(name\)"):
            store.put_items("shop", [item("e", name="x")])


def test_fields_that_the_user_adds_to_an_item_stay_and_are_not_exported(mongo_url, db):
    with open_store(mongo_url) as store:
        write_items(store, "shop", [item("a", n=1, dropped=1).replace(is_held=True)])
        db.items.update_many({}, {"$set": {"note": "checked", "_mine": [1]}})
        write_items(store, "shop", [item("a", n=2)])
        move_items(store, "shop", "run", {"a": "b"})
        (document,) = db.items.find()
        assert (document["note"], document["_mine"], document["n"]) == ("checked", [1], 2)
        assert not document.keys() & {"dropped", "_held"}
        assert store.get_items("shop", ["b"])["b"].values == {"n": 2}


@pytest.fixture
def replica_set(tmp_path):
    """Two members, either of which can be the primary. Gives a direct client of each, and the URL of the set."""
    mongod, ports = need("mongod"), [free_port(), free_port()]
    hosts = [f"127.0.0.1:{port}" for port in ports]
    with ExitStack() as running:
        for port in ports:
            (folder := tmp_path / str(port)).mkdir()
            options = f"--port {port} --bind_ip 127.0.0.1 --nounixsocket --replSet r --oplogSize 50".split()
            server = running.enter_context(serving([mongod, "--dbpath", folder, *options], port))
            running.callback(server.kill)  # a member takes 15 s to leave in good order
        members = [running.enter_context(MongoClient(host, directConnection=True)) for host in hosts]
        config = {"_id": "r", "members": [{"_id": number, "host": host} for number, host in enumerate(hosts)]}
        members[0].admin.command("replSetInitiate", config | {"settings": {"heartbeatIntervalMillis": 500}})

        def is_ready():
            states = members[0].admin.command("replSetGetStatus")["members"]
            return sorted(member["stateStr"] for member in states) == ["PRIMARY", "SECONDARY"]

        wait_until(is_ready, seconds=120)
        yield members, f"mongodb://{','.join(hosts)}/sitewright?replicaSet=r&readPreference=secondary&w=0"


def test_an_election_in_a_replica_set_is_waited_for_and_loses_nothing(replica_set):
    members, url = replica_set
    written, stop, failures = [], threading.Event(), []

    def write_on(store):
        def write():
            assert store.count_items("shop") >= len(written)
            store.put_items("shop", [item(str(len(written)), n=len(written))])
            store.put_tasks("shop/1", [Task(str(len(written)), "u")])

        try:
            while not stop.is_set():
                store.atomically("shop", write)
                written.append(len(written))
        except BaseException as error:
            failures.append(error)

    def has_stepped_up(member):
        try:
            member.admin.command("replSetStepUp")
        except errors.PyMongoError:  # it has not caught up
            return False
        return True

    with open_store(url) as store:
        thread = threading.Thread(target=write_on, args=[store])
        thread.start()
        try:
            wait_until(lambda: len(written) > 3 or failures)
            (secondary,) = (member for member in members if not member.admin.command("hello")["isWritablePrimary"])
            wait_until(lambda: has_stepped_up(secondary))
            before = len(written)
            wait_until(lambda: len(written) > before + 3 or failures, seconds=90)
        finally:
            stop.set()
            thread.join()
        assert not failures and secondary.admin.command("hello")["isWritablePrimary"]
        assert [one.values["n"] for batch in store.scan_items("shop") for one in batch] == written
        assert store.count_tasks("shop/1").total() == len(written)
