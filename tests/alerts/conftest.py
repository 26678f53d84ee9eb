import pytest
from support.inboxes import Webhook


@pytest.fixture
def hook(web):
    return Webhook(web)


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
