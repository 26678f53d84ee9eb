import tracemalloc
import zipfile

import openpyxl
import pytest

from crawler.config.url_list import read_url_list
from crawler.errors import InputError

A, B = "https://a.example/1", "https://b.example/2"
TABLE = [(A, {"label": "Café Müller"}), (B, {"label": "Zoë in Köln"})]


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        path = tmp_path / "urls.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        read.bad = {}
        return list(read_url_list(path, read.bad.__setitem__))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "url,label\n{A},{one}\n{B},{two}",
        "\ufefflabel;URL\r\n{one};{A}\r\n;\r\n\r\n{two}; {B} \r\n",
        "Our URLs, spring\n\n Url \tlabel\n{A}\t{one}\n{B}\t{two}\n",
        'sep=|\n"url"|"label"\n"{A}"|"{one}"\n"{B}"|"{two}"\n',
        "# columns: label, url\nurl,label\r{A},{one}\r#https://c.example/,off\r# it's \"off\r{B},{two}\r",
        "URLs\n\nurl,label\n{A},{one}\n{B},{two}",
        "url,label,,\n{A},{one},,\nurl,label,,\n{B},{two}\n",
        'url, label\n"{A}" , {one}\n{B}, "{two}"\n',
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text.format(A=A, B=B, one="Café Müller", two="Zoë in Köln")) == TABLE
    assert read.bad == {}


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        ("utf-16", "Café"),
        ("cp1252", "Café Müller"),
        ("cp1251", "Московский книжный магазин"),
        ("gbk", "北京的一家书店"),
        ("shift_jis", "東京の本屋さんです"),
    ],
)
def test_encodings(read, encoding, label):
    assert read(f"url\tlabel\r\n{A}\t{label}\r\n", encoding) == [(A, {"label": label})]


@pytest.mark.parametrize("header", ["", "URL\n"])
def test_a_plain_list_keeps_the_commas_of_its_urls(read, header):
    wanted = ["https://a.example/?fields=id,url,name", "https://a.example/@1.5,2.5;z", "https://a.example/x,y#top"]
    text = f'{header}{wanted[0]}\n\n# later\n{wanted[1]}  # a map\n"{wanted[2]}"\n shop.example \nlocalhost:8000/a\n'
    assert [url for url, _ in read(text)] == [*wanted, "https://shop.example/", "https://localhost:8000/a"]
    assert read.bad == {}


@pytest.mark.parametrize(
    "line", ["Total", "n/a", "12.5", "me@example.com", "ftp://a.example/", "http://", f"{A} {B}", f"{A}\tlabel"]
)
def test_a_bad_line_is_reported_and_the_rest_go_on(read, line):
    assert read(f"{A}\n{line}\n{B}\n") == [(A, {}), (B, {})]
    assert list(read.bad) == [2] and repr(line) in read.bad[2]


def test_a_title_with_a_comma_is_no_header(read):
    assert read(f"Links, 2024\n{A}\n{B},3\n") == [(A, {}), (f"{B},3", {})]


def test_line_numbers_count_the_lines_of_quoted_cells(read):
    assert read(f'url,note\n{A},"two\nlines"\n,lost\n{B}\n') == [(A, {"note": "two\nlines"}), (B, {})]
    assert read.bad == {4: "its url cell is empty"}


def test_an_unclosed_quote_costs_only_its_line(read):
    assert read(f'url,note\nhttps://c.example/,"oops\n{A},x\n{B},"y"\n') == [(A, {"note": "x"}), (B, {"note": "y"})]
    assert list(read.bad) == [2]


def test_every_column_gets_a_usable_name(read):
    ((_, data),) = read(f"#,_id,id,,tag,tag,create_time,_url,url\n#1,a,b,c,d,e,007,f,{A},more\n")
    assert data == {
        "#": "#1", "id_2": "a", "id": "b", "column_4": "c", "tag": "d", "tag_2": "e", "create_time_2": "007",
        "url_2": "f", "column_10": "more",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04\x14\x00", "spreadsheet"),
        (f"{A}\n".encode("utf-16-le"), "not a text file"),
        (f"name,website\nAcme,{A}\nBolt,{B}\n", ":1: there is no url column among name, website"),
        (f"Customers\nlink;name\n{A};Acme\n{B};Bolt\n", ":2: there is no url column among link, name"),
        ("url,label\n", "holds no URL"),
        ("", "holds no URL"),
    ],
)
def test_a_file_that_is_no_url_list(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"none\.csv: No such file"):
        list(read_url_list(tmp_path / "none.csv", print))


def test_a_list_inside_a_zipped_egg(tmp_path):
    with zipfile.ZipFile(tmp_path / "project.egg", "w") as egg:
        egg.writestr("sites/urls.txt", f"{A}\n")
    assert list(read_url_list(zipfile.Path(tmp_path / "project.egg", "sites/urls.txt"), print)) == [(A, {})]


def test_rows_are_not_kept(tmp_path):
    path = tmp_path / "urls.csv"
    path.write_text("url,note\n" + f"{A},{'x' * 500}\n" * 5000)
    entries = read_url_list(path, print)
    next(entries)
    tracemalloc.start()
    count = sum(1 for _ in entries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4999 and peak < 500_000


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("{A},Acme Ltd\n{B},Bolt\n", "column_2"),
        ("{A};Acme Ltd\r\n{B};Bolt", "column_2"),
        ('Acme Ltd\t{A}\n"Bolt"\t{B}\n', "column_1"),
    ],
)
def test_a_table_without_a_header(read, text, name):
    assert read(text.format(A=A, B=B)) == [(A, {name: "Acme Ltd"}), (B, {name: "Bolt"})]
    assert read.bad == {}


def test_commas_are_columns_unless_they_go_on_a_url(read):
    assert read(f"{A},12\n{B},7\n") == [(A, {"column_2": "12"}), (B, {"column_2": "7"})]
    for url in (f"{A}?fields=id,name", f"{A}/@59.9,10.7", f"{A},2/page"):
        assert read(f"{url}\n{url}0\n") == [(url, {}), (f"{url}0", {})]


def test_a_word_after_a_number_in_a_query_is_a_column(read):
    rows = read(f"{A}?x=1,north\n{B}?x=2,south\n")
    assert rows == [(f"{A}?x=1", {"column_2": "north"}), (f"{B}?x=2", {"column_2": "south"})]
    assert read(f"{A}?ids=1,2\n") == [(f"{A}?ids=1,2", {})]


def test_a_workbook(tmp_path):
    book, bad = openpyxl.Workbook(), {}
    for row in (["Our shops"], [], ["Note", "URL", "Size"], ['two\n"lines"', A, 12], ["lost", "n/a"]):
        book.active.append(row)
    book.create_sheet().append(["Ask Kim before", "you edit"])
    book.create_sheet().append([f"{B},3"])
    book.save(tmp_path / "urls.xlsx")
    assert list(read_url_list(tmp_path / "urls.xlsx", bad.__setitem__)) == [
        (A, {"Note": 'two\n"lines"', "Size": "12"}),
        (f"{B},3", {}),
    ]
    assert list(bad) == [5]
