"""The manual's examples work, and its links lead somewhere."""

import csv
import json
import re
import shlex
import shutil
import sqlite3
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from support.project import values
from support.recipes import recipes_of

from crawler.authoring.preview.page import try_page
from crawler.authoring.sources import read_saved, start_for
from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.demo.server import serving
from crawler.demo.stock import PRODUCTS, STORES
from crawler.loaders.reader import compile_site

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
FILE_NAME = re.compile(r"(?:#|<!--) ([\w./-]+\.\w+)(, continued)?(?: -->)?\n")
each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)


def blocks(path, *languages):
    found = FENCED.findall(path.read_text(encoding="utf-8"))
    return [(language, text) for language, text in found if language in languages]


class Reader:
    """Does as a page says, against the practice shop: writes its files, runs its `sh` blocks, and expects its `text`."""

    def __init__(self, project, port, capsys):
        self.project, self.port, self.capsys = project, port, capsys
        self.outputs = []
        """What each `sh` block printed, in the shop's terminal too."""

    def follow(self, path):
        actions = {"sh": self.run, "text": self.expect, "diff": self.edit}
        for language, text in blocks(path, "yaml", "python", "ini", "html", *actions):
            actions.get(language, self.write)(text.replace(":8765", f":{self.port}"))

    def write(self, text):
        if named := FILE_NAME.match(text):
            name, is_continued = named.groups()
            self.project.write(name, ((self.project.folder / name).read_text() if is_continued else "") + text)

    def edit(self, diff):
        """Edits a copy of the package, which commands in this folder then use."""
        shutil.copytree(ROOT / "crawler", self.project.folder / "crawler", dirs_exist_ok=True)
        for name, hunk in re.findall(r"^--- (\S+)\n(.*?)(?=^--- |\Z)", diff, re.M | re.S):
            old = "\n".join(line[1:] for line in hunk.splitlines() if line[0] != "+")
            new = "\n".join(line[1:] for line in hunk.splitlines() if line[0] != "-")
            file = self.project.folder / name
            assert file.read_text().count(old) == 1, f"{name} has changed under the manual's diff"
            file.write_text(file.read_text().replace(old, new))

    def run(self, script):
        output = ""
        for line in script.splitlines():
            match shlex.split(line, comments=True):
                case ["curl", "-X", "POST", url]:
                    build_opener(ProxyHandler({})).open(url, b"").close()
                case ["rm", "-r", folder]:
                    shutil.rmtree(self.project.folder / folder)
                case ["sitewright", *args]:
                    self.project.run(*args, exits=int(line.partition("# exits with ")[2] or 0))
                    output += self.project.output
                case _:
                    pytest.fail(f"unknown command: {line}")
        self.outputs.append(output + self.capsys.readouterr().out)

    def expect(self, text):
        """Each line was printed. `…` stands for any text."""
        for line in text.splitlines():
            pattern = ".*".join(map(re.escape, line.split("…")))
            assert re.search(f"^{pattern} *$", self.outputs[-1], re.M), f"{line!r} is not in:\n{self.outputs[-1]}"


@pytest.fixture
def reader(project, capsys):
    with serving(0) as port:
        yield Reader(project, port, capsys)


@pytest.mark.slow
def test_the_tutorial_and_the_storage_page_s_query(project, reader):
    reader.follow(ROOT / "docs/tutorial.md")
    plants = [item.values for item in project.stored("plants") if not item.gone_time]
    assert values(plants, "price") == sorted(product.price for product in PRODUCTS)
    assert all(plant["added"] and plant["tags"] for plant in plants)
    assert "".join(reader.outputs).count("changed items.") == 1  # none for prices that rose
    with (project.folder / "out/plants.csv").open(encoding="utf-8-sig") as delivered:
        assert sorted(float(row["price"]) for row in csv.DictReader(delivered)) == values(plants, "price")
    assert "rows: li.card" in (project.folder / "sites/plants.yaml").read_text()
    cities = [item.values["city"] for item in project.stored("stores")]
    assert sorted(cities) == sorted(store["address"]["city"] for store in STORES)
    assert (project.folder / "plants.csv").stat().st_size
    ((_, query),) = blocks(ROOT / "docs/storage.md", "sql")
    rows = sqlite3.connect(project.folder / "data/crawler.db").execute(query).fetchall()
    assert sorted(name for name, _ in rows) == values(plants, "name")


@pytest.mark.slow
def test_extending(project, reader):
    reader.follow(ROOT / "docs/extending.md")
    mirrored = [json.loads(file.read_text()) for file in (project.folder / "mirror/plants").iterdir()]
    assert values(mirrored, "name") == sorted(product.name for product in PRODUCTS)


@pytest.mark.parametrize("name", ["runs.md", "spiders.md"])
def test_a_page_s_crawl_of_the_practice_shop(project, reader, name):
    reader.follow(ROOT / "docs" / name)
    assert sorted(item.values["name"] for item in project.stored("plants")) == sorted(plant.name for plant in PRODUCTS)


def test_the_readme_s_site(project, reader):
    reader.follow(ROOT / "README.md")
    assert len(project.crawl("-a", "http.delay=0", site="plants")) == len(PRODUCTS)


def load(text, folder):
    (folder / "plants.yaml").write_text("start: a.example\npages: {list: {fields: {price: b}}}")
    for name, file in recipes_of("apis.md", "extending.md").items():
        if name.startswith(("sites/_", "sites/hooks")):
            (folder / Path(name).name).write_text(file)
    return load_site(SiteFile("example", "example.yaml", text), Catalog(folder), complete=False)


@each_page
def test_site_files_load_and_give_the_items_shown(path, tmp_path):
    """A `jsonl` block is what the site file above it reads from the page above it."""
    loaded = saved = None
    for language, text in blocks(path, "yaml", "html", "xml", "csv", "ics", "jsonl"):
        if language == "yaml":
            if re.search(r"^(pages|extends):", text, re.M):
                loaded = load(text, tmp_path)
                assert compile_site(loaded)
        elif language == "jsonl":
            start = start_for(loaded, saved, None)
            page = read_saved(saved, 100_000, start.link.url)
            items = try_page(loaded, start.link.page, page, start.data).items
            assert items == [json.loads(item) for item in re.split(r"\n(?=\{)", text)]
        else:
            saved = tmp_path / f"page.{language}"
            saved.write_text(text, encoding="utf-8")


def prose(path):
    return FENCED.sub("", path.read_text(encoding="utf-8"))


def anchors(path):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.+)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(path):
    dead = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]+`", "code", prose(path))):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(link)
    assert dead == []
