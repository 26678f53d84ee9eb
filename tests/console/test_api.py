"""Runs that a script can wait for, the metrics, and the API's description."""

import time

import jsonschema
from support.project import wait_until
from support.web import BOOKS

from crawler.console.app import _ROUTES
from crawler.console.jobs.scrapyd import configured_targets
from crawler.console.openapi import DESCRIPTION


def test_every_route_of_the_api_is_described():
    described = {f"{method.upper()} {path}" for path, item in DESCRIPTION["paths"].items() for method in item}
    assert {route for route in _ROUTES if " /api/" in route} == {each for each in described if "PARAM" not in each}


def test_a_script_waits_for_its_runs_and_every_answer_is_as_described(project, web, serve):
    web.stock(range(3))
    project.site(BOOKS)
    project.site(BOOKS.replace("URL/shelf/1", "{file: missing.txt}"), "broken")
    console = serve()
    description = console.get("/api/openapi.json").json()

    def ask(method, path, **parts):
        reply = console.ask(method.upper(), path.format(**parts))
        answer = description["paths"][path][method]["responses"][str(reply.status)]
        jsonschema.validate(reply.json(), answer["content"]["application/json"]["schema"] | description)
        return reply.json()

    ids = [ask("post", "/api/sites/{site}/runs", site=site)["id"] for site in ("shop", "broken")]
    wait_until(
        lambda: time.sleep(0.1) or all(ask("get", "/api/runs/{id}", id=each)["state"] == "ended" for each in ids)
    )
    assert [ask("get", "/api/runs/{id}", id=each)["outcome"] for each in ids] == ["ok", "failed"]
    assert ask("get", "/api/sites/{site}/items", site="shop")["total"] == 3
    assert len(ask("get", "/api/sites/{site}/events", site="shop")["events"]) == 3
    assert [status["state"] for status in ask("get", "/api/sites")] == ["invalid", "ok"]
    assert "missing.txt" in console.get(f"/sites/broken/runs/{ids[1]}").text
    assert "missing.txt" not in console.get(f"/sites/shop/runs/{ids[0]}").text
    console.get("/api/runs/*", 404)
    metrics = console.get("/metrics").text.splitlines()
    assert 'sitewright_site_state{site="shop",state="ok"} 1' in metrics
    assert 'sitewright_site_items{site="shop"} 3' in metrics
    assert console.ask("GET", "/metrics", signed=False).status == 401


def test_scrapyds_login_is_read_as_the_deploy_reads_it(tmp_path, monkeypatch):
    (tmp_path / "scrapy.cfg").write_text(
        "[deploy]\nproject = sitewright\n"
        "[deploy:east]\nurl = http://east.test:6800/\nusername = ann\npassword = ${EAST}\n"
        "[deploy:west]\nurl = http://west.test:6800/\n"
    )
    (tmp_path / ".netrc").write_text("machine west.test login bob password sundial")
    (tmp_path / ".netrc").chmod(0o600)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("EAST", "100%-gate")
    assert [target.login for target in configured_targets().values()] == ["ann:100%-gate", "bob:sundial"]
