import os

import pytest
from support.console import Served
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
def chromium():
    path = need("chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        options = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield driver.chromium.launch(executable_path=path, args=options)


@pytest.fixture
def tab(chromium):
    """No script of the console's may fail in it."""
    with chromium.new_context(viewport={"width": 1400, "height": 1000}) as context:
        context.set_default_timeout(int(os.environ.get("TEST_PATIENCE", 90)) * 1000)
        errors, page = [], context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors
