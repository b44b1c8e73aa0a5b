import datetime
import gzip
import re
import warnings
import zipfile

import numpy as np
import pytest

pd = pytest.importorskip("pandas")
openpyxl = pytest.importorskip("openpyxl")

from geospiza.files import table_options  # noqa: E402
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
    "comments": '# Rig 4, "new\n#\n' + CLEAN.replace("Cork", "#moved\n  # again\nCork") + "# end\n",
    "a comment as wide as a row": "# one, two, three\n" + CLEAN,
    "a header behind the mark": "# Rig 4\n# " + CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "a declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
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
    (CLEAN.replace("Cork", "Subtotal,1,1\nCork"), "line 4 .*totals", {"skip_lines": [4]}),
    (CLEAN.replace("Cork", "Alps total,1,1207\nCork"), "line 4 .*totals", {"skip_lines": [4]}),
    (
        CLEAN.replace("Åre", "Sum,3.75,9\nÅre").replace("Cork", "Sum,0,35\nCork"),
        "lines 2,5",
        {"skip_lines": [2, 5]},
    ),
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
        ("x Total y", "rows of totals", ["x", "Total", "y"]),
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
    with pytest.raises(TableError, match="not a workbook"):
        read_table(path)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(table_options, "MAX_BYTES", 10)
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


def test_a_mark_that_is_data_stays(read):
    table = read('#,colour,note\n1,#FF0000,"a\n# b"\n#N/A,red,c\n')
    assert table.fillna(0).to_numpy().tolist() == [[1, "#FF0000", "a\n# b"], [0, "red", "c"]]
    assert read("colour,n\n#FF0000,1\n#00FF00,2\nred,3\n").colour[3] == "#00FF00"
    assert read("# x y\n1 2\n3 4\n").y.tolist() == [2, 4]
    with pytest.warns(TableWarning, match="line 3 is left out as a comment"):
        assert read("a,b\n1,2\n# 3,4\n5,6\n").index.tolist() == [2, 4]
    with pytest.raises(TableError, match="a comment or the header"):
        read("# a,b\nx,y\nz,y\n")
    assert list(read("# a,b\nx,y\nz,y\n", header_line=1)) == ["a", "b"]


def test_total_and_average_can_be_categories(read):
    random = np.random.default_rng(0)
    for _ in range(20):
        table = pd.DataFrame(random.integers(0, 4, (40, 6))).add_prefix("x")
        table["grade"] = random.choice(["good", "average", "Total", "subtotal", "poor"], 40)
        assert len(read(table.to_csv(index=False) + "0,0,0,0,0,0,good\n")) == 41


def test_labels_in_apostrophes_stay_as_written(read):
    labels = ["'1'", "'-1'", "'-1", "'+'", "'-inf-0.5]'"]
    assert read("y\n" + "\n".join(labels)).y.tolist() == labels


def rewritten(path, *changes):
    """Change the XML inside a workbook."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            for old, new in changes:
                text = re.sub(old, new, text)
            archive.writestr(name, text)
    return path


@pytest.fixture
def workbook(tmp_path):
    def workbook(*sheets, merged=""):
        book = openpyxl.Workbook()
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
            for cells in merged.split():
                sheet.merge_cells(cells)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return workbook


def test_merged_cells_give_each_row_their_value(workbook):
    rows = [["Title"], ["site", "a", "b"], ["N", 1, 2], [None, 3], ["S", 5, 6], [], ["W", 7, 8]]
    path = workbook(rows, merged="A1:C1 A3:A4 B4:C4 A5:A6 B5:B6 C5:C6")
    with pytest.raises(TableError, match="looks like a title"):
        read_table(path)
    values = read_table(path, header_line=2).to_numpy().tolist()
    assert values == [["N", 1, 2], ["N", 3, 3], ["S", 5, 6], ["W", 7, 8]]


def test_a_sheets_declared_size_is_not_believed(workbook):
    rows, wrong = [list(EXPECTED), *ROWS], ('<dimension ref="[^"]*"', '<dimension ref="A1"')
    assert_clean(read_table(rewritten(workbook(rows), wrong)))
    with pytest.raises(TableError, match="several sheets"):
        read_table(rewritten(workbook([[], *rows], rows), wrong))


def test_strict_open_xml(workbook):
    strict = [
        (f"schemas.openxmlformats.org/{part}/2006/{name}", f"purl.oclc.org/ooxml/{part}/{name}")
        for part, name in (("spreadsheetml", "main"), ("officeDocument", "relationships"))
    ]
    assert_clean(read_table(rewritten(workbook([list(EXPECTED), *ROWS]), *strict)))


def test_a_formula_with_no_value_is_not_a_gap(workbook):
    path = workbook([["a", "b"], [1, 2], [3, "=A3*2"]])
    with pytest.raises(TableError, match=r"row 3, column 'b'.*never calculated"):
        read_table(path)
    assert read_table(path, needed="a".__eq__).a.tolist() == [1, 3]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_long_ids_keep_every_digit(read, tmp_path, name):
    ids = [
        ["1234567890123456789", "1234567890123456781", "12345678901234567890123"],
        ["7", "", "8"],
    ]
    table = read("a,b,c\n" + "\n".join(map(",".join, ids)), needed=lambda name: False)
    write_table(table, tmp_path / name)
    assert read_table(tmp_path / name, text=[*"abc"]).fillna("").to_numpy().tolist() == ids


def test_parquet_keeps_its_types(tmp_path):
    table = pd.DataFrame(
        {
            "size": pd.Categorical(["S", "L"], ["S", "L"], ordered=True),
            "code": ["007", "1"],
            "n": pd.array([1, None], "Int64"),
            "at": pd.to_datetime(["2024-01-01 12:00Z"] * 2),
            "time": [datetime.time(18), None],
        },
        pd.Index(["p", "q"], name="id"),
    )
    table.to_parquet(tmp_path / "t.pq")
    found = read_table(tmp_path / "t.pq")
    expected = table.reset_index().astype({"n": float}).set_axis(pd.RangeIndex(1, 3, name="row"))
    pd.testing.assert_frame_equal(found, expected)
    write_table(found, tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", text="code")["at"][2] == "2024-01-01 12:00:00+00:00"


def test_another_format_is_named(read):
    with pytest.raises(TableError, match="is a gzip file"):
        read(gzip.compress(CLEAN.encode()))
