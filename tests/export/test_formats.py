import csv
import io
import json
import re
import sys
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawler.errors import InputError
from crawler.export import xlsx_file
from crawler.export.csv_file import CsvOptions
from crawler.export.formats import parse_output, writer_for
from crawler.export.table import Table

FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"]


def written(name, rows, options=None):
    """Each row is its own batch, so that what is learnt from one must hold for the others."""
    file = io.BytesIO()
    columns = list({key: None for row in rows for key in row})
    written.notices = writer_for(name, options)(file, Table(columns, lambda: ([row] for row in rows)))
    file.seek(0)
    return file


def csv_rows(rows):
    return list(csv.reader(io.TextIOWrapper(written("csv", rows), "utf-8-sig", newline="")))


def sheets(rows):
    return [list(sheet.iter_rows()) for sheet in openpyxl.load_workbook(written("xlsx", rows))]


def column(*values):
    return [{"a": value} for value in values]


@pytest.mark.parametrize("rows", [[], column(1, "é\n", None)])
def test_json_and_json_lines(rows):
    assert json.load(written("json", rows)) == rows
    assert [json.loads(line) for line in written("jsonl", rows)] == rows


def test_csv_is_as_excel_wants_it():
    row = {"t": 'Ünï, "q"\nx', "n": -5, "f": -1.5, "b": False, "none": None, "list": ["a,b", 1]}
    expected = '\ufefft,n,f,b,none,list\r\n"Ünï, ""q""\nx",-5,-1.5,false,,"[""a,b"",1]"\r\n'
    assert written("csv", [row]).read().decode() == expected


def test_csv_holds_no_formula():
    assert csv_rows(column(*FORMULAS, "-5", "a=b"))[1:] == [*(["'" + text] for text in FORMULAS), ["-5"], ["a=b"]]
    assert csv_rows([{"=name": 1}])[0] == ["'=name"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (CsvOptions(";", "cp1252"), b'a;n\r\n"\xe9;=1";2\r\n'),
        (CsvOptions("tab", "utf-16"), "a\tn\r\né;=1\t2\r\n".encode("utf-16")),
        (CsvOptions(encoding="utf-8", quoting="all", header=False), '"é;=1","2"\r\n'.encode()),
        (CsvOptions(encoding="utf-8", quoting="nonnumeric", header=False), '"é;=1",2\r\n'.encode()),
        (CsvOptions(";", "utf-8", "none", header=False), "é\\;'=1;2\r\n".encode()),
    ],
)
def test_csv_options(options, expected):
    assert written("csv", [{"a": "é;=1", "n": 2}], options).read() == expected


@pytest.mark.parametrize("wrong", [{"separator": "::"}, {"encoding": "hex"}, {"encoding": "x"}, {"quoting": "some"}])
def test_wrong_csv_options(wrong):
    with pytest.raises(InputError, match=f"--{next(iter(wrong))}"):
        CsvOptions(**wrong)


def test_xlsx_has_real_types():
    row = {"n": -5, "f": 1.5, "b": True, "d": "2024-02-29", "t": "2024-02-29T10:30:00+00:00", "zip": "007", "l": [1]}
    (sheet,) = sheets([row, {"d": "1850-01-01"}])
    expected = [-5, 1.5, True, datetime(2024, 2, 29), datetime(2024, 2, 29, 10, 30), "007", "[1]"]
    assert [cell.value for cell in sheet[1]] == expected
    assert sheet[2][3].value == "1850-01-01"


def test_xlsx_text_is_only_text():
    texts = ["=1+1", "{=A1}", "https://a.example/", "<r></r></is><f>1+1</f><is><r></r>", " padded "]
    (sheet,) = sheets([{"=name": text} for text in texts])
    assert [(cell.value, cell.data_type) for (cell,) in sheet] == [(text, "s") for text in ["=name", *texts]]


def test_xlsx_keeps_control_characters():
    text = "a\0b\x1bc\rd_x0041_"
    ((_, (cell,)),) = sheets(column(text))
    assert re.sub("_x(....)_", lambda code: chr(int(code[1], 16)), cell.value) == text  # as Excel reads them


def test_xlsx_keeps_long_integers_as_text():
    (sheet,) = sheets(column(10**15 - 1, 10**15 + 1))
    assert [cell.value for (cell,) in sheet[1:]] == [10**15 - 1, "1000000000000001"]
    assert "15 digits" in written.notices[0]


@pytest.mark.parametrize("text", ["x" * 70_000, "😀" * 35_000], ids=["letters", "emoji"])
def test_xlsx_continues_long_text_in_further_columns(text):
    ((header, cells),) = sheets([{"a": text, "b": 1}])
    assert [cell.value for cell in header] == ["a", "a (part 2)", "a (part 3)", "b"]
    assert "".join(cell.value for cell in cells[:3]) == text and cells[3].value == 1
    assert max(len(cell.value.encode("utf-16-le")) for cell in cells[:3]) <= 2 * 32_767
    assert "a (part 2)" in written.notices[0]


def test_xlsx_continues_on_further_sheets(monkeypatch):
    monkeypatch.setattr(xlsx_file, "MAX_ROWS", 3)
    found = [[cell.value for (cell,) in sheet] for sheet in sheets(column(1, 2, 3, 4))]
    assert found == [["a", 1, 2], ["a", 3, 4]]
    assert "2 sheets" in written.notices[0]


def test_xlsx_refuses_too_many_columns():
    with pytest.raises(InputError, match="16,384 columns"):
        written("xlsx", [{str(number): 1 for number in range(16_385)}])


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([1, None, 2**62], pa.int64(), None),
        ([1, 2.5], pa.float64(), None),
        ([True, None], pa.bool_(), None),
        ([None], pa.string(), None),
        (["2024-02-29"], pa.date32(), [date(2024, 2, 29)]),
        (["2024-02-29T10:30:00+00:00"], pa.timestamp("ms", "UTC"), [datetime(2024, 2, 29, 10, 30, tzinfo=UTC)]),
        (["2024-02-29", "2023-02-29"], pa.string(), None),
        ([2**53 + 1, 0.5], pa.string(), ["9007199254740993", "0.5"]),
        ([1, True, "n/a", ["x"]], pa.string(), ["1", "true", "n/a", '["x"]']),
        ([[], ["x", None], None], pa.list_(pa.string()), None),
        ([{}], pa.string(), ["{}"]),
        (
            [{"size": 1}, {"tags": [1, "x"]}],
            pa.struct({"size": pa.int64(), "tags": pa.list_(pa.string())}),
            [{"size": 1, "tags": None}, {"size": None, "tags": ["1", "x"]}],
        ),
    ],
)
def test_parquet_types(values, kind, expected):
    found = pq.read_table(written("parquet", column(*values)))["a"]
    assert (found.type, found.to_pylist()) == (kind, expected or values)


@pytest.mark.parametrize(("name", "package"), [("xlsx", "xlsxwriter"), ("parquet", "pyarrow")])
def test_a_missing_extra_says_how_to_get_it(monkeypatch, name, package):
    monkeypatch.delitem(sys.modules, f"crawler.export.{name}_file", raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf"need {package}.*pip install"):
        writer_for(name)


def test_the_ending_chooses_the_format():
    assert parse_output("a:b/Out.CSV") == ("a:b/Out.CSV", "csv")
    assert parse_output("-:csv") == ("-", "csv")
    assert parse_output("out.txt:jsonlines") == ("out.txt", "jsonl")
    with pytest.raises(InputError, match=r"\.xlsx"):
        parse_output("out.xls")
