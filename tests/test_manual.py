"""The manual's examples work."""

import re
import shlex
import sqlite3
from pathlib import Path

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
from crawler.demo.shop import PRODUCTS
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
                    project.write(text.splitlines()[0].removeprefix("# "), text)
                    continue
                for line in text.splitlines():
                    program, *args = shlex.split(line)
                    assert program == "sitewright"
                    project.run(*args)

        yield follow


def test_the_tutorial_and_the_storage_page_s_query(project, follow):
    follow(ROOT / "docs/tutorial.md")
    plants = [item.values for item in project.stored("plants")]
    assert values(plants, "price") == sorted(product.price for product in PRODUCTS)
    assert all(plant["added"] and plant["tags"] for plant in plants)
    assert project.status("daily")["tasks"]["done"] == 1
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
            (tmp_path / "plants.yaml").write_text("pages: {list: {fields: {price: b}}}")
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
