"""The site files that a page of the manual prints, each under a comment with its path."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def recipes_of(*names):
    text = "".join((DOCS / name).read_text(encoding="utf-8") for name in names)
    return {path: text for text, path in re.findall(r"^```\w+\n(# (\S+)\n.*?)^```", text, re.M | re.S)}


def untested(recipes, test_file):
    source = Path(test_file).read_text(encoding="utf-8")
    return [path for path in recipes if f'crawl("{Path(path).stem}"' not in source]


def crawler_of(recipes, project):
    """A function that crawls one of them, and gives these fields of its items."""

    def crawl(site, *fields, exits=0):
        for path, text in recipes.items():
            project.write(path, "").write_text(text.replace("https://city.example", project.web.url), encoding="utf-8")
        items = project.crawl("-s", "DOWNLOAD_DELAY=0", site=site, exits=exits)
        assert all(set(item) == set(fields) for item in items), items
        return sorted(tuple(item[name] for name in fields) for item in items)

    return crawl
