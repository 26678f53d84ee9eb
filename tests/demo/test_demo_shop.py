import re
import signal
import subprocess
from http.client import HTTPConnection

from support.servers import free_port

from crawler.demo import server
from crawler.demo.stock import PRODUCTS, STORES


def test_the_demo_upserts_whatever_its_port(project):
    shown = project.run("demo", "--port", str(free_port()))
    assert re.search(r"P-112 +Juniper Bonsai +1250.0 +1 +2025-07-02 +sun, rare", shown)
    assert "Montréal" in shown and "export demo -O demo.csv" in shown
    before = {item.key: item.values for item in project.stored("demo")}
    assert len(before) == len(PRODUCTS) + len(STORES)

    project.run("demo", "--port", str(free_port()))
    assert {item.key: item.values for item in project.stored("demo") if not item.gone_time} == before
    assert project.status("demo")["run"] == {"new": 0, "changed": 0, "unchanged": len(before)}


def test_only_serving(project):
    process = project.start("demo", "--serve", "--port", "0", stdout=subprocess.PIPE, text=True)
    port = int(re.search(r":(\d+)/", process.stdout.readline())[1])
    connection = HTTPConnection(server.HOST, port)
    for target, status, text in (
        ("/robots.txt", 200, "Disallow: /basket"),
        ("/demo.yaml", 200, f":{port}/api/stores"),
        ("/products/p-101.svg", 200, "<svg"),
        ("/?page=4", 404, "Not found"),
        ("/?page=x", 404, "Not found"),
    ):
        connection.request("GET", target)
        answer = connection.getresponse()
        assert answer.status == status and text in answer.read().decode()
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 0
    assert not (project.folder / "data").exists()


def test_a_port_that_is_taken(project, monkeypatch):
    with server.serving(0) as taken:
        project.run("demo", "--port", str(taken), exits=2)
        assert "choose another with --port" in project.output
        monkeypatch.setattr(server, "DEFAULT_PORT", taken)
        with server.serving() as other:
            assert other != taken
