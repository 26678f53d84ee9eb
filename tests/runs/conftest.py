import pytest
from support.simulation import Simulation

from crawler.store import open_store


@pytest.fixture
def sim(sqlite_url):
    with open_store(sqlite_url) as store:
        yield Simulation(store)
