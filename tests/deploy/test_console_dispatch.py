"""`serve --scrapyd` with a real Scrapyd."""

import sys

import pytest
from support.checkouts import ROOT, copy_checkout, scrapyd_deploy
from support.console import Served
from support.project import wait_until
from support.servers import free_port, serving
from support.web import BOOKS

pytest.importorskip("scrapyd")


def test_deployed_and_new_sites_run_on_the_target_that_answers(project, web, tmp_path_factory):
    web.stock(range(4))
    project.site(BOOKS)
    port, folder = free_port(), tmp_path_factory.mktemp("scrapyd")
    (folder / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\nmax_proc = 2\n")
    copy_checkout(project.folder)
    targets = {"broken": f"{web.url}/not-scrapyd/", "east": f"http://127.0.0.1:{port}/"}
    sections = "".join(f"[deploy:{name}]\nurl = {url}\nproject = sitewright\n" for name, url in targets.items())
    project.write("scrapy.cfg", f"[settings]\ndefault = crawler.settings\n{sections}")
    env = project.env | {"PYTHONPATH": str(ROOT), "TMPDIR": str(folder)}
    with serving([sys.executable, "-m", "scrapyd", "--pidfile="], port, cwd=folder, env=env):
        scrapyd_deploy(project, "east")
        project.site(BOOKS, name="added_later")
        console = Served(project, "--scrapyd")
        jobs = {site: console.post(f"/api/sites/{site}/runs", 202).json() for site in ("shop", "added_later")}
        for site, job in jobs.items():
            assert job["target"] == "east"
            console.wait_for(lambda status: status["end_time"], site)
            assert console.status(site)["items"] == 4
        logs = [next(folder.glob(f"logs/sitewright/*/{job['job']}.log")) for job in jobs.values()]
        wait_until(lambda: all("see it with" in log.read_text() for log in logs))
        for site, job in jobs.items():
            assert f"export {site}" in console.get(f"/sites/{site}/runs/{job['job']}").text
        logs[0].write_text("an early line\n" + "a line\n" * 50_000 + "the last line\n")
        shown = console.get(f"/sites/shop/runs/{jobs['shop']['job']}").text
        assert "the last line" in shown and "an early line" not in shown
        console.stop()
