import os
import secrets

import pytest
from support.browsing import Shop
from support.console import Served
from support.project import Project
from support.servers import need


@pytest.fixture
def serve(project):
    """Starts a console in the project's folder. None may log a traceback."""
    started = []
    yield lambda *args, **options: started.append(Served(project, *args, **options)) or started[-1]
    for console in started:
        if console.process.poll() is None:
            console.stop()
        assert "Traceback" not in console.log.read_text()


@pytest.fixture(scope="module")
def shared_console(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    project = Project(folder, None, f"sqlite:///{folder}/data/crawler.db")
    console = Served(project, "-s", "DOWNLOAD_DELAY=0")
    yield console
    console.stop()
    project.close()
    assert "Traceback" not in console.log.read_text()


@pytest.fixture
def shop(shared_console, web, request):
    tab = request.getfixturevalue("tab") if "tab" in request.fixturenames else None
    shared_console.project.web = web
    made = Shop(shared_console, web, tab, f"shop_{secrets.token_hex(3)}")
    yield made
    made.file.unlink(missing_ok=True)


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: Playwright's event loop would be in the way of other tests' own."""
    path = need("chromium-headless-shell")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        options = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield driver.chromium.launch(executable_path=path, args=options)


@pytest.fixture
def tab(chromium):
    """No script of the console's may fail in it."""
    with chromium.new_context(viewport={"width": 1400, "height": 1000}, ignore_https_errors=True) as context:
        context.set_default_timeout(int(os.environ.get("TEST_PATIENCE", 90)) * 1000)
        errors, page = [], context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors
