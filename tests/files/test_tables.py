import re
import warnings

import numpy as np
import pytest

pd = pytest.importorskip("pandas")
openpyxl = pytest.importorskip("openpyxl")

from geospiza.files import source  # noqa: E402
from geospiza.files.tables import (  # noqa: E402
    TableError,
    TableWarning,
    find_column,
    locate,
    numeric_columns,
    read_table,
    write_table,
)

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "town,mass,count\nÅre,1.5,1200\nBern,2.25,7\nCork,,30\nDoha,-4,5\n"
ROWS = [["Åre", 1.5, 1200], ["Bern", 2.25, 7], ["Cork", None, 30], ["Doha", -4.0, 5]]
EXPECTED = pd.DataFrame(ROWS, columns=["town", "mass", "count"])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def assert_clean(table):
    pd.testing.assert_frame_equal(table.reset_index(drop=True), EXPECTED)


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "spaces round cells": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "blank rows": "\n" + CLEAN.replace("Bern", "\n  \n,,\nBern") + ",,\n\n",
    "empty columns": re.sub("(.+)", r",\1,,", CLEAN),
    "separators after rows": CLEAN.replace("\n", ",\n").replace("count,", "count"),
    "quotes": re.sub("([^,\n]+)", r'"\1"', CLEAN),
    "decomposed accent": CLEAN.replace("Å", "A\u030a"),
    "typeset minus": CLEAN.replace("-", "−"),
    "whole numbers with a point": CLEAN.replace("1200", "1.2e3").replace(",7", ",7.0"),
    **{f"gap {gap}": CLEAN.replace(",,", f",{gap},") for gap in ("NA", "?", "#N/A", "-", "None ")},
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_clean_table(read, content):
    assert_clean(read(content))


AMBIGUOUS = [
    ("Survey\n\n" + CLEAN, "line 1: 'Survey' .* --header-line 3", {"header_line": 3}),
    ("Survey,,\n" + CLEAN, "title .* --header-line 2", {"header_line": 2}),
    ("Made,today\n" + CLEAN, "line 2 has 3 cells.*--header-line", {"header_line": 2}),
    ("Made,by,me\n" + CLEAN, "--header-line 2", {"header_line": 2}),
    (CLEAN.replace("Åre", ",kg,n\nÅre"), "line 2, column 'mass': 'kg'.*units", {"skip_lines": [2]}),
    (CLEAN.replace("Åre", "-,-,-\nÅre"), "line 2 looks like a row of units", {"skip_lines": [2]}),
    (CLEAN + "Total,9,9\n", "line 6 looks like a row of totals", {"skip_lines": [6]}),
    (CLEAN + "Source: us,,\n", "a note", {"skip_lines": [6]}),
    (CLEAN + "Source: us\n", "line 6 .* only 1 of 3", {"skip_lines": [6]}),
    (CLEAN.replace("Bern", "town,mass,count\nBern"), "--skip-lines 3", {"skip_lines": [3]}),
    (CLEAN.replace(",,", ",lost,"), "line 4.*--missing 'lost'", {"missing": ["lost"]}),
    (CLEAN.replace("1200", '"1,200"'), "'1,200'.*--thousands ','", {"thousands": ","}),
    (EUROPEAN.replace("1200", "1.200"), "'1.200'.*--thousands '.'", {"thousands": "."}),
    (EUROPEAN.replace("1200", "1\u202f200"), "--thousands ' '", {"thousands": "space"}),
    (CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"'), "--decimal ','", {"decimal": ","}),
    (CLEAN.encode("cp1252"), "line 2 is not utf-8.*cp1252", {"encoding": "cp1252"}),
    (CLEAN.encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
]


@pytest.mark.parametrize(("content", "message", "options"), AMBIGUOUS, ids=range(len(AMBIGUOUS)))
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, message, options):
    with pytest.raises(TableError, match=message):
        read(content)
    assert_clean(read(content, **options))


LONG = "a,b,c\n" + "".join(f"{row},{row % 7}.5,x\n" for row in range(1, 500))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3\n", "2 columns are named 'a'"),
        ("a,,c\n1,2,3\n", "column 2 has values but no name"),
        ("1,2\n3,4\n", "--header-line 0"),
        ("a,b\n1,12%\n2,7%\n", "line 2, column 'b': '12%'.*units and symbols"),
        ("a,b\nx,y\na,b\nz,y\n", "line 3 repeats the header"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote"),
        ('a,b\n1,"\n2,y\n3,"\n4,z\n', "line 2: a quote"),
        (LONG + "1,2,x,y\n1,2,x\n", "line 501 has 4 cells"),
        (LONG + '1,"2"\n1,2,"x,y"\n', "line 501 .* only 2 of 3"),
        (LONG + "1,1O.5,x\n1,2,x\n", "line 501, column 'b': '1O.5'"),
        (LONG + "124750,,\n", "line 501 looks like a row of totals"),
    ],
    ids=range(13),
)
def test_a_broken_file_names_the_cause(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_skipping_one_line_does_not_hide_totals(read):
    content = CLEAN.replace("Åre", ",kg,n\nÅre") + "Total,9,9\n"
    with pytest.raises(TableError, match="totals"):
        read(content, skip_lines=[2])
    assert len(read(content, skip_lines=[0, 2])) == 5


@pytest.mark.parametrize(
    ("cells", "note", "values"),
    [
        ("EU NA None", "--missing NA", ["EU", "NA", "None"]),
        ("007 010 123", "--numbers 'a'", ["007", "010", "123"]),
        ("01 01 12", "--text 'a'", [1, 1, 12]),
        ("2 4 2 more more more", "'more' is not a number", ["2", "4", "2", "more", "more", "more"]),
        ("male male MALE", "another category than 'male'", ["male", "male", "MALE"]),
        ("x Subtotal y", "rows of totals", ["x", "Subtotal", "y"]),
    ],
)
def test_a_doubtful_column_is_never_read_in_silence(read, cells, note, values):
    with pytest.warns(TableWarning, match=note):
        assert read("a,b\n" + "".join(f"{cell},1\n" for cell in cells.split())).a.tolist() == values


def test_options_fix_a_columns_kind(read):
    table = read("id,n,zone\n007,01,1.50\n8,02,NA\n", text=["ID", "zone"], numbers="n")
    assert table.to_numpy().tolist() == [["007", 1, "1.50"], ["8", 2, "NA"]]
    assert read("on,n\nTRUE,1\nFALSE,2\n").on.tolist() == ["TRUE", "FALSE"]


def test_numbers_keep_every_digit(read):
    table = read("id,x\n9007199254740993,0.000000000000000000123\n\n1,0.30000000000000004\n")
    assert table.id.tolist() == [2**53 + 1, 1]
    assert table.x.tolist() == [1.23e-19, 0.1 + 0.2]


def test_a_row_of_gaps_is_a_row(read):
    assert read("a,b\n1,2\nNA,NA\n,\n3,4\n").index.tolist() == [2, 3, 5]


def test_short_rows_can_be_padded(read):
    assert read("a,b\n1,2\n3\n", pad_rows=True).b.isna().tolist() == [False, True]


def test_a_saved_index_is_left_out_but_row_names_are_kept(read):
    with pytest.warns(TableWarning, match="counts the rows"):
        assert list(read(",x\n0,5\n1,7\n")) == ["x"]
    assert list(read(",p,q\np,0,3\nq,3,0\n")) == ["column 1", "p", "q"]


def test_one_column_and_columns_of_spaces(read):
    assert read("place\nNew York\nLos Angeles\n").place.tolist() == ["New York", "Los Angeles"]
    assert read(" 1  2.5\n10 20\n", header_line=0).to_numpy().tolist() == [[1, 2.5], [10, 20]]


def test_errors_name_the_files_own_line(read):
    table = read('Title\nnote,x\n"two\nlines",1\n\nplain,\n', header_line=2)
    assert locate(table, 0).endswith("t.csv, line 3")
    with pytest.raises(TableError, match="line 6, column 'x': there is no value"):
        numeric_columns(table, ["x"])


def test_columns_are_found_in_any_case(read):
    table = read("Mass,T,t\n1,2,3\n")
    assert [find_column(table, name) for name in (" MASS ", "t", "T")] == ["Mass", "t", "T"]
    with pytest.raises(TableError, match="did you mean 'Mass'"):
        find_column(table, "Mas")


def test_a_workbook_reads_like_text(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    sheet = book.create_sheet("Data")
    for row in [[None], list(EXPECTED), *ROWS]:
        sheet.append([None, *row])
    book.save(path)
    assert_clean(read_table(path))
    assert locate(read_table(path), 1).endswith("row 4")
    book.active.append(["Read me"])
    book.save(path)
    with pytest.raises(TableError, match=r"several sheets.*--sheet"):
        read_table(path)
    assert_clean(read_table(path, sheet="data"))
    path.write_text(CLEAN)
    with pytest.raises(TableError, match="not an xlsx"):
        read_table(path)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 10)
    with pytest.raises(TableError, match="the limit"):
        read(CLEAN)


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.xlsx"])
def test_written_text_stays_text(tmp_path, name):
    words = ["=1+1", "@SUM(A1)", "+x", "-inf x", "+", 'é,"\tb']
    table = pd.DataFrame({"=name": words, "x": np.linspace(-1, 1.5, 6)})
    write_table(table, tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name).reset_index(drop=True), table)
    if name.endswith("xlsx"):
        column = openpyxl.load_workbook(tmp_path / name).active["A"]
        assert {cell.data_type for cell in column} == {"s"}
    else:
        lines = (tmp_path / name).read_text("utf-8-sig").splitlines()
        assert [line[0] for line in lines] == list("'''''+\"")


def test_the_public_tables_read_as_pandas_reads_them(data):
    for path in [*data.glob("regression/*.csv"), *data.glob("classification/*.csv")]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TableWarning)
            table = read_table(path).reset_index(drop=True)
        theirs = pd.read_csv(path, na_values=["?"]).dropna(how="all")
        theirs = theirs.map(lambda cell: cell.strip() if isinstance(cell, str) else cell)
        pd.testing.assert_frame_equal(table, theirs, check_dtype=False)


def test_columns_that_are_only_carried_along_come_back_as_written(tmp_path, recwarn):
    written = 'x,zip,load,count\r\n1.5,01185,"1,500",1\r\n2.5,01185,20,\r\n3.5,10115,30,3\r\n'
    (tmp_path / "in.csv").write_bytes(written.encode())
    write_table(read_table(tmp_path / "in.csv", needed="x".__eq__), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == written.encode()
    assert not recwarn
    with pytest.raises(TableError, match="1,500"):
        read_table(tmp_path / "in.csv", needed="load".__eq__)
