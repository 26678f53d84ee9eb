import json
import time

import pytest

from crawler.authoring.learn.doubts import Cause
from crawler.authoring.learn.site import learn_site
from crawler.documents.page import Page

DAYS = [f"{month} {day}, 2024" for month in ("March", "April", "May") for day in (4, 15, 26)]
ISO = [f"2024-0{month}-{day:02}" for month in (3, 4, 5) for day in (4, 15, 26)]
GROUPS = [DAYS[:3], DAYS[3:6], DAYS[6:]]
NAMES = ["Ash", "Beech", "Cedar", "Elm", "Fir", "Oak", "Pine", "Rowan", "Yew"]


def learn(body, **examples):
    page = Page("https://town.test/", (body if isinstance(body, str) else json.dumps(body)).encode())
    return learn_site([page], {name: [text] for name, text in examples.items()})


def column(result, name):
    return [item[name] for item in result.items[0]]


def grouped(around, row, groups=GROUPS):
    return "".join(around.format("".join(map(row.format, group)), n=n) for n, group in enumerate(groups))


LAYOUTS = {
    "tables": grouped("<div><div><table><tr><th>Day<th>Room{}</table></div></div>", "<tr><td>{}<td>Hall"),
    "a bold heading row": grouped("<table><tr><td><b>Day</b><td><b>Room</b>{}</table>", "<tr><td>{}<td>Hall", [DAYS]),
    "a grid": "<table>" + grouped("<tr>{}</tr>", "<td>{}</td>") + "</table>",
    "lines": '<div class="text">' + grouped("<p><b>Board</b><br>{}</p>", "{} <a href='/m'>Minutes</a><br>") + "</div>",
    "paragraphs among prose": '<div class="text">' + grouped("<p>All are welcome.</p>{}", "<p>{}, Hall</p>") + "</div>",
    "lists under headings": grouped("<section><h2>Part {n}</h2><ul>{}</ul></section>", "<li>{} (Hall)</li>"),
    "two cards to a line": grouped(
        '<div class="line">{}</div>',
        '<article><h3>The board meets in the great hall</h3><p class="day">{}</p></article>',
        [DAYS[n : n + 2] for n in range(0, 9, 2)],
    ),
}


@pytest.mark.parametrize("body", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("example", [DAYS[0], DAYS[-1]])
def test_one_date_finds_them_all(body, example):
    result = learn(f"<h1>Meetings</h1>{body}<footer>June 1, 2024</footer>", day=example)
    assert column(result, "day") == ISO and not result.doubts


def test_each_group_gives_its_rows_its_own_heading():
    groups = [NAMES[:3], NAMES[3:6], NAMES[6:]]
    body = grouped("<section><h2>Bed {n}</h2><ul>{}</ul></section>", "<li><a href='/{0}'>{0}</a></li>", groups)
    result = learn(body, name="Elm", bed="Bed 1")
    assert column(result, "name") == NAMES and column(result, "bed") == [f"Bed {n // 3}" for n in range(9)]


def test_columns_are_read_by_heading_and_other_tables_are_left_out():
    first = "<tr><th>Name<th>Price" + "".join(f"<tr><td>{name}<td>$1.50" for name in NAMES[:4])
    second = "<tr><th>Price<th>Note<th>Name" + "".join(f"<tr><td>$2.50<td>New<td>{name}" for name in NAMES[4:])
    hours = "<tr><th>Day<th>Open<tr><td>Monday<td>Yes<tr><td>Sunday<td>No"
    result = learn("".join(f"<table>{rows}</table>" for rows in (first, second, hours)), name="Beech", price="$1.50")
    assert column(result, "name") == NAMES and column(result, "price") == [1.5] * 4 + [2.5] * 5


def test_a_table_without_headings_does_not_name_a_column_after_its_first_row():
    result = learn("<table>" + "".join(f"<tr><td>{name}<td>Tree" for name in NAMES) + "</table>", name="Elm")
    assert column(result, "name") == NAMES and "column" not in result.text


def test_lines_without_dates():
    assert column(learn(f'<p class="trees">{"<br>".join(NAMES)}</p>', name="Elm"), "name") == NAMES


RECORDS = [{"name": name} for name in NAMES]


@pytest.mark.parametrize(
    "data",
    [
        {"beds": [{"trees": RECORDS[:4]}, {"trees": RECORDS[4:]}]},
        {"days": {"2024-01-01": RECORDS[:4], "2024-01-02": RECORDS[4:]}},
        {"by_id": {f"id{n}": record for n, record in enumerate(RECORDS)}},
        {"data": [[n, name] for n, name in enumerate(NAMES)]},
        {"html": "".join(f'<li class="tree"><b>{name}</b></li>' for name in NAMES)},
        {"html": "".join(f"<tr><td>{name}</td><td>Tree</td></tr>" for name in NAMES)},
    ],
)
def test_rows_of_json(data):
    assert column(learn(data, name="Fir"), "name") == NAMES


def test_the_other_rows_tell_whether_day_or_month_comes_first():
    result = learn([{"day": day} for day in ("3/4/2024", "3/15/2024", "5/6/2024")], day="3/4/2024")
    assert column(result, "day") == ["2024-03-04", "2024-03-15", "2024-05-06"]


def test_dates_that_would_be_lost_stay_text():
    result = learn("".join(f"<li>{day}</li>" for day in [*DAYS, "June 2"]), day=DAYS[0])
    assert column(result, "day") == [*DAYS, "June 2"]
    assert [doubt.cause for doubt in result.doubts] == [Cause.UNREADABLE]


def test_rows_that_are_left_out_are_named():
    cards = "".join(f'<div class="event"><h3>Talk</h3><p class="day">{day}</p></div>' for day in DAYS[:6])
    (doubt,) = learn(cards + "".join(f"<p>{day}: Walk</p>" for day in DAYS[6:]), day=DAYS[0]).doubts
    assert doubt.cause == Cause.ROWS_LEFT_OUT and DAYS[6] in doubt.message


def test_a_row_inside_a_wrapper_of_its_own_kind_is_one_item():
    row = '<div class="post"><div class="box"><div class="box deep"><h2>{0}</h2><p>About {0}</p></div></div></div>'
    assert column(learn("".join(map(row.format, NAMES)), title="Elm"), "title") == NAMES


def test_replies_inside_a_comment_are_items():
    row = '<div class="comment"><b>{}</b><p>Well said.</p>{}</div>'
    threads = [row.format(one, row.format(other, "")) for one, other in zip(NAMES[:8:2], NAMES[1::2], strict=True)]
    assert column(learn("".join(threads), author="Ash"), "author") == NAMES[:8]


def test_list_entries_that_are_the_cells_of_a_record_are_no_rows():
    row = (
        '<ul class="topic"><li class="subject"><a href="/t/{0}">{0}</a> <i>by {0}son</i></li>'
        '<li class="latest"><a href="/t/{0}#end">Just now</a> <i>by Ada</i></li></ul>'
    )
    assert column(learn("".join(map(row.format, NAMES)), title="Elm", author="by Elmson"), "title") == NAMES


def test_a_long_list_of_nameless_parts_is_not_compared_part_by_part():
    row = '<div><div><img src="/new.gif"></div><div><a href="/f/{0}">Notice {0} of the board</a> Room {0}</div></div>'
    began = time.process_time()
    result = learn(f'<div class="box">{"".join(map(row.format, range(1500)))}</div>')
    assert len(result.items[0]) == 1500 and time.process_time() - began < 15


def test_a_date_that_follows_a_word_without_a_space():
    lines = [f"Minutes {month}-26-2024" for month in range(3, 9)] + ["Minutes09-26-2024"]
    result = learn(f'<div class="text">{"<br>".join(lines)}</div>', date="3-26-2024")
    assert len(result.items[0]) == 7


def test_parts_that_share_their_first_class_are_no_repeats():
    row = (
        '<div class="entry"><div class="part part-number"><span>2024-{n}</span></div>'
        '<div class="part part-room"><span>Hall</span></div>'
        '<div class="part part-name"><span>{name} ruling of the harbour board, 2024-{n:02}</span></div></div>'
    )
    body = "".join(row.format(n=n, name=name) for n, name in zip(range(12, 0, -1), NAMES, strict=False))
    result = learn(body, name="Ash ruling of the harbour board, 2024-12", docket="2024-12")
    assert column(result, "docket") == [f"2024-{n}" for n in range(12, 3, -1)]


def test_a_link_in_a_heading_is_doubted_without_a_second_page():
    body = '<h1>Shop</h1><h5>Offers</h5><div><h5><a class="goods" href="/lamp">Tin lamp</a></h5><p>Lights a room.</p></div>'
    assert [doubt.cause for doubt in learn(body, maker="Tin lamp").doubts] == [Cause.UNCHECKED]


def test_an_empty_link_over_a_card_is_its_key():
    card = '<article><h2>{0} wood</h2><p>On the trees of the {0} wood.</p><a aria-label="Read {0} wood" href="/{0}"></a></article>'
    assert "key: [url]" in learn("".join(map(card.format, NAMES)), title="Ash wood").text


def test_the_key_of_a_feed_is_its_link():
    entry = "<item><title>{0} wood</title><link>https://town.test/{0}</link></item>"
    feed = f'<?xml version="1.0"?><rss><channel>{"".join(map(entry.format, NAMES))}</channel></rss>'
    assert "key: [link]" in learn(feed).text
