import zipfile

import pytest
from support.checkouts import copy_checkout, package_files, scrapyd_deploy
from support.web import BOOKS

pytest.importorskip("scrapyd_client")


@pytest.fixture
def checkout(project):
    copy_checkout(project.folder)
    return project


def build(checkout):
    """Gives the files of the egg's package."""
    scrapyd_deploy(checkout, "--build-egg", "built.egg")
    with zipfile.ZipFile(checkout.folder / "built.egg") as egg:
        return {name for name in egg.namelist() if name.startswith("crawler/") and not name.endswith(".pyc")}


def test_an_egg_holds_the_package_and_the_sites_of_today(checkout):
    package = package_files(checkout.folder)
    old = checkout.site(BOOKS, "old")
    assert build(checkout) == package | {"crawler/deployed_sites/old.yaml"}

    old.unlink()
    (checkout.folder / "crawler/sites/quotes.yaml").unlink()
    checkout.write("sites/listed.yaml", "extends: pages\nstart: {file: lists/urls.txt}")
    checkout.write("sites/lists/urls.txt", "URL/")
    checkout.write("sites/hooks.py", "")
    checkout.write("sites/.env", "TOKEN=private")
    sites = {f"crawler/deployed_sites/{name}" for name in ("listed.yaml", "lists/urls.txt", "hooks.py")}
    assert build(checkout) == package - {"crawler/sites/quotes.yaml"} | sites
    assert not (checkout.folder / "build").exists()


def test_a_checkout_without_sites_can_be_deployed(checkout):
    assert build(checkout) == package_files(checkout.folder)


def test_what_only_the_servers_have_does_not_stop_a_deploy(checkout):
    checkout.env["CRAWLER_SITES"] = "elsewhere"
    start = "[{file: /srv/urls.txt}, {file: '${LISTS}/urls.txt'}, 'https://${SHOP_HOST}/']"
    checkout.write("elsewhere/listed.yaml", f"extends: pages\nstart: {start}")
    assert "crawler/deployed_sites/listed.yaml" in build(checkout)


def test_broken_sites_stop_a_deploy_with_their_messages(checkout):
    checkout.write("sites/typo.yaml", "start: URL/\npages:\n  home:\n    feilds: {title: h1}")
    checkout.write("sites/outside.yaml", "extends: pages\nstart: {file: ../urls.txt}")
    checkout.write("urls.txt", "URL/")
    output = scrapyd_deploy(checkout, "--build-egg", "built.egg", exits=1)
    assert "\nsites/typo.yaml:4: pages.home.feilds" in output
    assert output.startswith("sites/outside.yaml:2: start.file: there is no file")
    assert "Nothing was deployed" in output
    assert not (checkout.folder / "built.egg").exists()
