"""`serve --scrapyd` with a real Scrapyd."""

import sys

import pytest
from support.checkouts import ROOT, copy_checkout, scrapyd_deploy
from support.console import Served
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
            log = f"/sites/{site}/runs/{job['job']}"
            console.wait_for(
                lambda status, log=log: status["end_time"] and "see it with" in console.get(log).text, site
            )
            assert console.status(site)["items"] == 4
        assert len(list(folder.glob("logs/sitewright/*/*.log"))) == 2
        console.stop()
