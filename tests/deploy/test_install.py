"""Sitewright installed outside the checkout. Its dependencies are this environment's, so nothing is downloaded."""

import json
import os
import sys
import zipfile

import pytest
from support.checkouts import copy_checkout, package_files, run
from support.project import values
from support.servers import need
from support.web import BOOKS

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation")


@pytest.fixture
def checkout(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("checkout"))
    (folder / "sites").mkdir()
    (folder / "sites/private.yaml").write_text("extends: pages")
    return folder


def wheel_of(checkout):
    """By way of the source archive, as a release is made."""
    run(sys.executable, "-m", "build", "--no-isolation", cwd=checkout)
    return next(checkout.glob("dist/*.whl"))


def git_url_of(checkout):
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *command, cwd=checkout)
    return f"git+{checkout.as_uri()}"


def test_a_wheel_built_after_an_egg_holds_the_package_and_no_site_of_the_user(checkout):
    run(sys.executable, "setup.py", "bdist_egg", cwd=checkout)
    run(*PIP, "wheel", *OFFLINE, ".", cwd=checkout)
    with zipfile.ZipFile(next(checkout.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == package_files(checkout)


@pytest.mark.parametrize("source_of", [wheel_of, git_url_of])
def test_an_installed_sitewright_works_in_an_empty_folder(source_of, checkout, project, tmp_path_factory):
    target = tmp_path_factory.mktemp("installed")
    run(*PIP, "install", *OFFLINE, "--target", target, source_of(checkout))
    assert package_files(target) == package_files(checkout)
    env = {name: value for name, value in project.env.items() if name != "CRAWLER_STORE"}
    options = {"cwd": project.folder, "env": env | {"PYTHONPATH": os.fspath(target)}}
    assert run(sys.executable, "-c", "import crawler; print(crawler.__file__)", **options).startswith(str(target))

    def sitewright(*args):
        return run(target / "bin/sitewright", *args, **options)

    assert "demo: ok" in sitewright("demo")
    project.web.stock(range(3))
    project.write("my.yaml", BOOKS)
    sitewright("crawl", "my.yaml", "-a", "http.delay=0")
    assert values(map(json.loads, sitewright("export", "my").splitlines()), "price") == [0.25, 1.25, 2.25]
    assert (project.folder / "data/crawler.db").is_file()
