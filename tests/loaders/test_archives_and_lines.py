import io
import zipfile

import pytest
from support.sites import HOME, load, read
from support.web import Answer, links

from crawler.authoring.preview.page import try_page
from crawler.documents.archive import read_members
from crawler.documents.page import Page
from crawler.errors import InputError, PageError
from crawler.loaders.reader import compile_site
from crawler.tasks import Task

IDS = 'rows: {jmes: "[*]"}\nfields: {id: {column: id}}'


def archive(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as made:
        for name, content in files.items():
            made.writestr(name, content)
    return packed.getvalue()


def ids(page_type, body, headers=None):
    return [item.values["id"] for item in read(page_type, body, headers).items]


@pytest.mark.parametrize(
    "text",
    [
        '{"id": 1}\n{"id": 2}',
        '\ufeff\n{"id": 1}\r\n\r\n{"id": 2, "x": NaN}\r\n',
        '{"id": 1}  \r\n{"id": 2}\n',
        '{\n  "id": 1\n}\n{\n  "id": 2\n}\n',
    ],
)
def test_json_values_that_follow_each_other_are_a_list(text):
    assert ids(IDS, text) == ids(IDS, text.removeprefix("\ufeff").encode("utf-16")) == [1, 2]


@pytest.mark.parametrize(
    "text", ['[{"id": 1}\n,{"id": 2}]', '[\n{"id": 1},\n{"id": 2}\n]\n', '[{"id": 1}, {"id": 2}]\n']
)
def test_one_json_value_is_no_list_of_lines_whatever_its_label(text):
    assert ids(IDS, text) == ids(IDS, text, {"content-type": "application/x-ndjson"}) == [1, 2]


def test_a_single_line_is_a_list_by_its_label():
    assert ids(IDS, '{"id": 1}\n', {"content-type": "application/x-ndjson"}) == [1]


@pytest.mark.parametrize("line", ['{"id": 3', "Bad Gateway", '{"id": 3}{"id": 4}'])
def test_a_line_that_is_not_one_value_fails_the_page(line):
    with pytest.raises(PageError, match="line 3"):
        read(IDS, '{"id": 1}\n{"id": 2}\n' + line)


def test_each_member_that_matches_is_a_page_of_its_own_format():
    files = {"README": "Hello", "data/A.CSV": "id;x\n1;é\n".encode("cp1252"), "__MACOSX/data/._A.CSV": b"\0\5"}
    files |= {"../stops.txt": "id,x\n2,b\n", "c.jsonl": '{"id": 3}\n'}
    assert ids(f"members: ['*.csv', stops.txt, '*.jsonl']\n{IDS}", archive(files)) == ["1", "2", 3]


def test_members_without_rows_are_items_whose_keys_go_by_their_names():
    reader = compile_site(load(f"start: {HOME}\npages: {{p: {{members: '*', fields: {{h: h1}}}}}}"))["p"]

    def keys(*names):
        page = Page(HOME, archive({f"{name}.html": f"<h1>{name}</h1>" for name in names}))
        return {item.values["h"]: item.key for item in reader.read(page, Task("t", HOME, "p")).items}

    assert len(set(keys("a", "b").values())) == 2
    assert keys("a", "b")["b"] == keys("b")["b"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (archive({"a.csv": "x" * 1001}), "a.csv unpacks to more than http.max_size"),
        (archive({f"{n}.csv": "x" * 1000 for n in range(11)}), "10 times http.max_size"),
        (archive({f"{n}.csv": "" for n in range(10_001)}, zipfile.ZIP_STORED), "limit of 10,000 files"),
        (archive({"a.csv": "x"}, zipfile.ZIP_BZIP2), "other than deflate"),
        (archive({"a.txt": "x"}), "it holds a.txt"),
        (archive({"a.csv": "x"})[:-9], "cut short"),
        (archive({"a.csv": "one"}, zipfile.ZIP_STORED).replace(b"one", b"two"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_that_cannot_be_read_whole_fails_before_its_first_member(body, cause):
    with pytest.raises(PageError, match=cause):
        next(read_members(body, ["*.csv"], 1000))


def test_try_traces_the_selectors_in_the_first_member():
    loaded = load(f"start: {HOME}\npages: {{p: {{members: '*', fields: {{h: h1}}}}}}")
    preview = try_page(loaded, "p", Page(HOME, archive({"a.html": "<h1>a</h1>"})), {})
    assert not preview.parts[0].traces[0].is_lost


def test_an_archive_has_no_next_page():
    with pytest.raises(InputError, match="members: does not go with 'next'"):
        read("members: '*'\nnext: auto", b"")


def test_a_crawl_reads_an_archive_only_where_it_has_members(project, web):
    web["/"] = links("/a.zip", "/b.zip", "/c.csv")
    web["/a.zip"] = web["/b.zip"] = Answer(archive({"1.csv": "id\n1\n", "2.csv": "id\n2\n"}))
    web["/c.csv"] = Answer(b"id\n3\n")
    project.site("""
        start: URL/
        pages:
          home: {follow: [{css: "a[href*=a]", page: packed}, {css: "a:not([href*=a])", page: plain}]}
          packed: {members: "*.csv", rows: {jmes: "[*]"}, fields: {id: {column: id}}}
          plain: {rows: {jmes: "[*]"}, fields: {id: {column: id}}}
    """)
    assert sorted(item["id"] for item in project.crawl()) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("rows", "expected", "is_held_whole"),
    [
        ("[*]", [1, 2, 3], False),
        ("[?id > `1`]", [2, 3], False),
        ("[].parts[]", [10, 11, 30], False),
        ("[?id > `5`]", [], False),
        ("[1:]", [2, 3], True),
        ("[*] | [-1]", [3], True),
        ("reverse(@)[*]", [3, 2, 1], True),
    ],
)
def test_lines_are_read_one_by_one_where_that_gives_the_same_rows(rows, expected, is_held_whole):
    body = b'{"id": 1, "parts": [{"id": 10}, {"id": 11}]}\n{"id": 2}\n{"id": 3, "parts": [{"id": 30}]}\n'
    site = load(f'start: {HOME}\npages: {{p: {{rows: {{jmes: "{rows}"}}, fields: {{id: {{jmes: id}}}}}}}}')
    page = Page(HOME, body)
    assert [item.values["id"] for item in compile_site(site)["p"].read(page).items] == expected
    assert ("data" in vars(page)) == is_held_whole
