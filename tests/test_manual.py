"""The manual's examples work."""

import re
import shlex
import sqlite3
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from support.project import values

from crawler.config.catalog import Catalog, SiteFile
from crawler.config.http import Http, Login
from crawler.config.load import load_site
from crawler.config.pages import Field, Follow, Next, PageType, Step
from crawler.config.scope import Scope
from crawler.config.site import Incremental, Site
from crawler.config.start import Start
from crawler.demo.server import serving
from crawler.demo.stock import PRODUCTS, STORES
from crawler.loaders.reader import compile_site

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(path, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", path.read_text(encoding="utf-8"), re.M | re.S)
    return [(language, text) for language, text in found if language in languages]


@pytest.fixture
def follow(project):
    """Writes a page's site files and runs its `sh` commands, in order, against the practice shop."""
    with serving(0) as port:

        def follow(path):
            for language, text in blocks(path, "yaml", "sh"):
                text = text.replace(":8765", f":{port}")
                if language == "yaml":
                    name, _, is_continued = text.splitlines()[0].removeprefix("# ").partition(", ")
                    project.write(name, ((project.folder / name).read_text() if is_continued else "") + text)
                    continue
                for line in text.splitlines():
                    program, *args = shlex.split(line)
                    if [program, *args[:-1]] == ["curl", "-X", "POST"]:
                        build_opener(ProxyHandler({})).open(args[-1], b"").close()
                        continue
                    assert program == "sitewright"
                    project.run(*args)
            return port

        yield follow


def test_the_tutorial_and_the_storage_page_s_query(project, follow, capsys):
    tutorial = ROOT / "docs/tutorial.md"
    port = follow(tutorial)
    plants = [item.values for item in project.stored("plants")]
    on_sale = [round(product.price * (0.8 if "shade" in product.tags else 1), 2) for product in PRODUCTS]
    assert values(plants, "price") == sorted(on_sale)
    assert all(plant["added"] and plant["tags"] for plant in plants)
    ((_, alert),), inbox = blocks(tutorial, "text"), capsys.readouterr().out.replace(f":{port}", ":8765")
    assert inbox.count("A message has arrived") == 1 and all(part.strip() in inbox for part in alert.split("\n\n"))
    assert project.status("plants")["run"]["changed"] == inbox.count("Changed: ")  # so `--due` left it alone
    cities = [item.values["city"] for item in project.stored("stores")]
    assert sorted(cities) == sorted(store["address"]["city"] for store in STORES)
    assert (project.folder / "plants.csv").stat().st_size
    ((_, query),) = blocks(ROOT / "docs/storage.md", "sql")
    rows = sqlite3.connect(project.folder / "data/crawler.db").execute(query).fetchall()
    assert sorted(name for name, _ in rows) == values(plants, "name")


def test_the_readme_s_site(project, follow):
    follow(ROOT / "README.md")
    assert len(project.crawl("-a", "http.delay=0", site="plants")) == len(PRODUCTS)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_site_files_load_and_links_lead_somewhere(path, tmp_path):
    for _, text in blocks(path, "yaml"):
        if re.search(r"^(pages|extends):", text, re.M):
            for base in ("plants", "_council"):
                (tmp_path / f"{base}.yaml").write_text("start: a.example\npages: {list: {fields: {price: b}}}")
            assert compile_site(load_site(SiteFile("example", path.name, text), Catalog(tmp_path), complete=False))
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text(encoding="utf-8")):
        assert (path.parent / target).exists(), target


@pytest.mark.parametrize("model", [Site, Start, PageType, Field, Step, Follow, Next, Scope, Http, Login, Incremental])
def test_every_key_is_in_the_manual(model):
    code = " ".join(
        re.findall(r"```.*?```|`[^`\n]+`", "".join(page.read_text(encoding="utf-8") for page in PAGES), re.S)
    )
    keys = [field.alias or name for name, field in model.model_fields.items()]
    assert [key for key in keys if not re.search(rf"\b{key}\b", code)] == []
