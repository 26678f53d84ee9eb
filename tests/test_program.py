import sys

import pytest

from crawler.program import as_typed


@pytest.mark.parametrize(
    ("started", "program"),
    [
        ("{bin}/sitewright", "sitewright"),
        (".venv/bin/scrapy", ".venv/bin/scrapy"),
        ("/opt/my tools/sitewright", "'/opt/my tools/sitewright'"),
        ("/lib/crawler/__main__.py", "python3 -m crawler"),
        ("/lib/scrapyd/runner.py", "scrapy"),
    ],
)
def test_a_hint_names_the_program_as_it_was_typed(started, program, tmp_path, monkeypatch):
    (tmp_path / "sitewright").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "argv", [started.format(bin=tmp_path)])
    monkeypatch.setattr(sys, "orig_argv", ["python3"])
    assert as_typed(as_typed("scrapy is slow; try: scrapy undo shop")) == f"scrapy is slow; try: {program} undo shop"


def test_it_speaks_as_itself(project):
    first, *_ = overview = project.run().splitlines()
    assert first == project.run("--version").strip()
    assert first.startswith("Sitewright 0.")
    assert overview[5].split()[0] == "crawl"
    assert "-m crawler status" in project.run("status", "-h").splitlines()[2]


@pytest.mark.parametrize(("imports", "store"), [("from crawler.settings import *", "mine.db"), ("", "crawler.db")])
def test_it_has_the_folder_s_settings_unless_they_are_another_project_s(project, imports, store):
    del project.env["CRAWLER_STORE"]
    project.write("scrapy.cfg", "[settings]\ndefault = settings")
    project.write("settings.py", f"{imports}\nCRAWLER_STORE = 'sqlite:///mine.db'")
    assert store in project.run("settings", "--get", "CRAWLER_STORE")
    assert ("'settings' is not used, though it sets CRAWLER_STORE" in project.output) == (not imports)


def test_validate_loads_the_user_s_checks(project):
    project.write("checks.py", "def cheap(")
    project.run("validate", "-s", "CRAWLER_CHECKS=checks.cheap", exits=2)
    assert "checks.cheap cannot be loaded: '(' was never closed (checks.py, line 1)" in project.output
