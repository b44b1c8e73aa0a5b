"""Excel, C and SQL, each run on names and labels that are meant to break it."""

import ctypes
import shutil
import sqlite3
import subprocess

import ironcalc
import numpy as np
import pandas as pd
import pytest

from geospiza.formulas.expressions.export import to_c, to_excel, to_sql
from geospiza.formulas.expressions.formula import GIVEN, apply, column
from geospiza.formulas.expressions.parsing import Parser, define
from geospiza.formulas.fitting.categories import by_category
from geospiza.formulas.inputs import read_columns

TABLE = pd.DataFrame(
    {
        'a"; DROP TABLE t; --': [3, 7, 4, 9],
        "int */ größe": [2, 2, 5, 4],
        "=1+1": ["it's", 'say "x"??/', "é\\", "it's"],
        "gap": [0.5, 1.0, 0.25, 2.0],
        "day": pd.to_datetime(
            ["2024-01-01", "2024-01-02 12:00", "2024-02-01", "2024-03-01"], format="ISO8601"
        ),
        "flag": [True, False, True, False],
    }
)
READ = read_columns(dict(TABLE.items()))
NAMES = {name: column(at) for at, name in enumerate("abcgdf")}
NAMES["d"], NAMES["c"] = column(4, 1704000000.0), by_category(2, np.array([1.5, -2, 1e-7]), 9)


@pytest.fixture(
    params=[
        "a/b - -3 + c*g",
        "-a**2 + (-b)**3 - (a - b)/(a*b) + 1/3*a",
        "sqrt(a)*log(b) + log10(a)/exp(-g) + abs(b - a)**0.8",
        "min(a, 2*b) + max(g, 0.4) + sin(a)*cos(b) + tanh(g) + atan(b) + bell(g - 1)",
        "1e-06*d + 2.5e20*f/1e21",
    ]
)
def formula(request):
    return Parser("text", NAMES, define(["bell(x) = exp(-x**2)"]), GIVEN).parse(request.param)


def test_sql_gives_the_values(formula):
    database = sqlite3.connect(":memory:")
    TABLE.to_sql("t", database)
    found = database.execute(f"SELECT {to_sql(formula, READ.inputs, 'sqlite')} FROM t").fetchall()
    database.close()
    assert np.ravel(found) == pytest.approx(formula.evaluate(READ.values), rel=1e-12)


def test_a_spreadsheet_gives_the_values(formula):
    formula, found = apply("+", formula, apply("erf", column(3))), []
    for a, b, label, gap, day, flag in TABLE.itertuples(index=False):
        book = ironcalc.create("book", "en", "UTC")
        serial = (day - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
        for at, value in (1, a), (2, b), (4, gap), (5, serial):
            book.update_cell_with_number(0, 2, at, value)
        book.update_cell_with_text(0, 2, 3, label)
        book.update_cell_with_bool(0, 2, 6, flag)
        book.update_cell_with_formula(0, 2, 7, to_excel(formula, READ.inputs))
        book.evaluate()
        found.append(book.get_cell_value(0, 2, 7))
    assert found == pytest.approx(formula.evaluate(READ.values), rel=1e-9)


def test_a_gap_gives_no_value():
    inputs = read_columns({"x": pd.Series([1.0, np.nan, 3.0])}).inputs
    book = ironcalc.create("book", "en", "UTC")
    book.update_cell_with_formula(0, 2, 2, to_excel(column(0), inputs))
    book.evaluate()
    assert book.get_cell_value(0, 2, 2) == "#N/A"
    assert to_sql(column(0), inputs) == 'CAST("x" AS DOUBLE PRECISION)'


def test_a_spreadsheets_cells_can_be_chosen():
    assert (
        to_excel(column(3), READ.inputs[:3] + READ.inputs[:1], {TABLE.columns[0]: "$C5"}) == "=$C5"
    )
    with pytest.raises(ValueError, match="must be such as 'B2'"):
        to_excel(column(3), READ.inputs, {"gap": "1)+CALL("})


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_c_gives_the_values(formula, tmp_path):
    formula = apply("+", formula, apply("erf", column(3)))
    (tmp_path / "f.c").write_text(to_c(formula, READ.inputs))
    flags = ["-std=c99", "-Wall", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "f.c", "-o", "f.so", "-lm"], cwd=tmp_path, check=True)
    function = ctypes.CDLL(str(tmp_path / "f.so")).formula
    function.restype = ctypes.c_double
    columns = [described.read(TABLE[described.name]) for described in READ.inputs]
    found = [
        function(
            *(
                TABLE.iloc[row, at].encode() if at == 2 else ctypes.c_double(columns[at][row])
                for at in sorted(formula.columns)
            )
        )
        for row in range(len(TABLE))
    ]
    assert found == pytest.approx(formula.evaluate(READ.values), rel=1e-12)
