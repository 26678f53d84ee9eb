import pytest
from peers import Proxy


@pytest.fixture
def new_proxy(web):
    made = []

    def make(instead=None):
        made.append(Proxy(web, instead))
        return made[-1]

    yield make
    for proxy in made:
        proxy.close()
