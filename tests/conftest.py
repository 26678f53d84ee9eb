import os
import shutil
import signal
import uuid
from contextlib import ExitStack

import pytest
from support.databases import postgres_server, query
from support.peers import Proxy
from support.project import Project
from support.servers import free_port, serving
from support.simulation import Simulation
from support.web import WebSite

from crawler.secrets import SECRETS
from crawler.store import open_store

# A background job ignores Ctrl-C, and so would the crawls that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TEST_FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"TEST_FORBID_SKIPS is set. {report.longrepr}"
    return report


pytest_make_collect_report = pytest_runtest_makereport  # for a module that skips itself


SLOW_FIXTURES = {"mongo_server", "replica_set", "postgres", "chromium", "_chromium"}
SLOW_PARAMS = ("mongo", "wreq")
SLOW_FOLDERS = {"deploy", "supervisor"}


def pytest_itemcollected(item):
    """Marks as slow what needs a database server or a browser, repeats a test on the second client, or waits."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    has_slow_param = any(value in SLOW_PARAMS for value in params.values() if isinstance(value, str))
    if has_slow_param or SLOW_FIXTURES & {*item.fixturenames} or item.path.parent.name in SLOW_FOLDERS:
        item.add_marker("slow")


@pytest.fixture(autouse=True)
def _no_secrets_of_other_tests():
    SECRETS.__init__()


@pytest.fixture(scope="session")
def mongo_server(tmp_path_factory):
    if url := os.environ.get("TEST_MONGO_URL"):
        yield url.rstrip("/")
        return
    if not shutil.which("mongod"):
        pytest.skip("MongoDB was NOT tested: put mongod on PATH, or set TEST_MONGO_URL")
    port, folder = free_port(), tmp_path_factory.mktemp("mongod")
    with serving(["mongod", "--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", str(port)], port):
        yield f"mongodb://127.0.0.1:{port}"


@pytest.fixture
def mongo_url(mongo_server):
    from crawler.store.mongo import MongoClient

    name = f"sitewright_test_{uuid.uuid4().hex}"
    yield f"{mongo_server}/{name}"
    with MongoClient(mongo_server) as client:
        client.drop_database(name)


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """Of a new PostgreSQL database."""
    name = f"test_{uuid.uuid4().hex}"
    query(f"{postgres.url}/postgres", f"CREATE DATABASE {name}")
    return f"{postgres.url}/{name}"


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/data/crawler.db"


@pytest.fixture(params=["sqlite", "mongo"])
def store_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def store(store_url):
    with open_store(store_url) as opened:
        yield opened


@pytest.fixture
def sim(sqlite_url):
    with open_store(sqlite_url) as store:
        yield Simulation(store)


@pytest.fixture
def new_web():
    """Makes further web sites, such as `new_web("127.0.0.2")`."""
    with ExitStack() as closing:

        def make(*args, **options):
            site = WebSite(*args, **options)
            closing.callback(site.close)
            return site

        yield make


@pytest.fixture
def web(new_web):
    return new_web()


@pytest.fixture
def project(tmp_path, web, sqlite_url):
    """On SQLite."""
    made = Project(tmp_path, web, sqlite_url)
    yield made
    made.close()


@pytest.fixture
def each_project(project, store_url):
    """On each store in turn."""
    project.store_url = project.env["CRAWLER_STORE"] = store_url
    return project


@pytest.fixture
def new_proxy(web):
    made = []

    def make(instead=None):
        made.append(Proxy(web, instead))
        return made[-1]

    yield make
    for proxy in made:
        proxy.close()
