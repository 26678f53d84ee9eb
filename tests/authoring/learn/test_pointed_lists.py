"""One click on an entry of a list, such as a post's categories."""

import pytest

from crawler.authoring.learn.site import learn_site
from crawler.documents.page import Page

TOPICS = [["News"], ["Ships", "Weather"], ["Markets"], ["Weather", "News"], ["Ships"], ["Markets"]]


def learned(row, entry, at):
    rows = (f"<article><h2>Post {n}</h2>{row.format(' '.join(map(entry.format, own)))}</article>" for n, own in enumerate(TOPICS))  # fmt: skip
    page = Page("https://blog.test/", f"<main>{''.join(rows)}</main>".encode())
    post = page.select("article")[at[0]]
    result = learn_site([page], {"title": post.select("h2"), "topic": [post.select("a")[at[1]]]})
    return [item["topic"] for item in result.items[0]]


@pytest.mark.parametrize("at", [(0, 0), (1, 0), (1, 1)])
@pytest.mark.parametrize(
    ("row", "entry"),
    [("<p>In {}</p>", "<a rel='category tag' href='/{0}'>{0}</a>"), ("<ul>{}</ul>", "<li><a href='/{0}'>{0}</a></li>")],
)
def test_it_stands_for_all_where_rows_have_more_or_fewer(row, entry, at):
    assert learned(row, entry, at) == TOPICS


def test_a_link_that_every_row_has_once_stays_one_value():
    row = "<p class='kind'><a href='/post'>Letter</a></p><p>{}</p>"
    assert learned(row, "<a href='/{0}'>{0}</a>", (1, 0)) == ["Letter"] * 6
