"""Formulas as Excel, C and SQL. Users' names and labels stay names and text in each."""

import re
from collections.abc import Mapping, Sequence

from geospiza.core.checks import one_of, suggest
from geospiza.files.columns import CATEGORY, FLAG, NUMBER
from geospiza.files.sql import sql_name, sql_text
from geospiza.files.times import DATES, DURATION, TIME
from geospiza.formulas.expressions.formula import Formula, inlined
from geospiza.formulas.expressions.printing import SIGN, TIGHTEST, Python
from geospiza.formulas.inputs import Input

_CELL = re.compile(r"\$?[A-Za-z]{1,3}\$?[0-9]+")
_EPOCH_IN_EXCEL, _DAY = 25569, 86400


class _Language(Python):
    """What the three share: floats alone, and functions in place of a power operator."""

    functions: Mapping[str, str] = {}

    def written(self, formula: Formula) -> tuple[str, int]:
        if formula.op == "**":
            return self.call(formula), TIGHTEST
        text, binding = super().written(formula)
        # Two minus signs would begin a comment in SQL, and be a decrement in C.
        return (f"({text})", TIGHTEST) if binding == SIGN else (text, binding)

    def in_floats(self, formula: Formula) -> Formula:
        return formula

    def number(self, formula: Formula) -> tuple[str, int]:
        return super().number(formula._replace(op="float"))

    def call(self, formula: Formula) -> str:
        return super().call(formula._replace(op=self.functions.get(formula.op, formula.op)))


class _Excel(_Language):
    functions: Mapping[str, str] = {
        "**": "POWER",
        "log": "LN",
        "minimum": "MIN",
        "maximum": "MAX",
    } | {
        name: name.upper()
        for name in ["sqrt", "abs", "log10", "exp", "sin", "cos", "tanh", "atan", "erf"]
    }

    def number(self, formula: Formula) -> tuple[str, int]:
        text, binding = super().number(formula)
        return text.removesuffix(".0").upper(), binding

    def column(self, index: int) -> str:
        cell, described = self.names[index], self.inputs[index]
        value = cell
        if described.kind in DATES:
            value = f"(({cell} - {_EPOCH_IN_EXCEL})*{_DAY})"
        elif described.kind in (TIME, DURATION, FLAG):
            value = f"({cell}*{1 if described.kind == FLAG else _DAY})"
        # A blank cell would count as 0.
        return f"IF(ISBLANK({cell}), NA(), {value})" if described.had_gaps else value

    def category(self, formula: Formula) -> tuple[str, int]:
        # Nested IFs would stop at 64 categories.
        cell, (*constants, other) = self.names[formula.column], formula.args
        terms = [self.text(other)]
        for label, constant in zip(self.inputs[formula.column].categories, constants, strict=True):
            quoted = label.replace('"', '""')
            terms.append(f'IF(EXACT({cell}, "{quoted}"), {self.text(constant)} - {terms[0]}, 0)')
        return f"({' + '.join(terms)})", TIGHTEST


class _C(_Language):
    functions: Mapping[str, str] = {
        "**": "pow",
        "abs": "fabs",
        "minimum": "fmin",
        "maximum": "fmax",
    }

    def category(self, formula: Formula) -> tuple[str, int]:
        name, described = self.names[formula.column], self.inputs[formula.column]
        tests = [
            f"{name} == {float(label)!r}"
            if described.has_numeric_labels
            else f"!strcmp({name}, {_c_text(label)})"
            for label in described.categories
        ]
        cases = [
            f"{test} ? {self.text(value)} : "
            for test, value in zip(tests, formula.args, strict=False)
        ]
        return f"({''.join(cases)}{self.text(formula.args[-1])})", TIGHTEST


class _SQL(_Language):
    functions = _Excel.functions

    def __init__(self, inputs: Sequence[Input], is_sqlite: bool) -> None:
        super().__init__([one.name for one in inputs], inputs)
        self.is_sqlite = is_sqlite

    def column(self, index: int) -> str:
        described = self.inputs[index]
        name, kind = sql_name(described.name), described.kind or NUMBER
        if kind == FLAG:
            # Databases keep a flag as a boolean, a number or text.
            true, false = "'true', '1', '1.0'", "'false', '0', '0.0'"
            text = f"LOWER(CAST({name} AS VARCHAR(5)))"
            name = f"CASE WHEN {text} IN ({true}) THEN 1 WHEN {text} IN ({false}) THEN 0 END"
        elif kind != NUMBER and self.is_sqlite:
            start = "1970-01-01" if kind in DATES else "00:00"
            name = f"ROUND((JULIANDAY({name}) - JULIANDAY('{start}'))*{_DAY}, 3)"
        elif kind != NUMBER:
            name = f"EXTRACT(EPOCH FROM {name})"
        # Without the cast, a quotient of integers would be truncated.
        return f"CAST({name} AS DOUBLE PRECISION)"

    def number(self, formula: Formula) -> tuple[str, int]:
        # With no exponent a literal is a decimal, whose arithmetic some databases round.
        text, binding = super().number(formula)
        return text if "e" in text else f"{text.removesuffix('.0')}e0", binding

    def call(self, formula: Formula) -> str:
        if formula.op not in ("minimum", "maximum"):
            return super().call(formula)
        # LEAST and GREATEST are not everywhere, and some databases' skip a NULL.
        a, b = map(self.text, formula.args)
        low, high = (a, b) if formula.op == "minimum" else (b, a)
        return f"CASE WHEN {a} < {b} THEN {low} WHEN {a} >= {b} THEN {high} END"

    def category(self, formula: Formula) -> tuple[str, int]:
        described = self.inputs[formula.column]
        labels = [
            text if described.has_numeric_labels else sql_text(text)
            for text in described.categories
        ]
        cases = [
            f"WHEN {label} THEN {self.text(value)}"
            for label, value in zip(labels, formula.args, strict=False)
        ]
        cases.append(f"ELSE {self.text(formula.args[-1])}")
        return f"CASE {sql_name(described.name)} {' '.join(cases)} END", TIGHTEST


def to_excel(
    formula: Formula, inputs: Sequence[Input], cells: Mapping[str, str] | None = None
) -> str:
    """Return a spreadsheet formula. By default the columns are A, B and so on, in row 2."""
    names = [one.name for one in inputs]
    if cells is None:
        cells = {name: cell_of(at) for at, name in enumerate(names)}
    for name in (names[at] for at in sorted(formula.columns)):
        if name not in cells:
            raise ValueError(f"cells lacks the column {name!r}{suggest(name, cells)}")
        if not _CELL.fullmatch(cells[name]):
            raise ValueError(f"the cell of {name!r} must be such as 'B2', not {cells[name]!r}")
    return "=" + _Excel([cells.get(name, "") for name in names], inputs).text(inlined(formula))


def cell_of(column: int) -> str:
    """Return the first cell under the header of a sheet's column, counted from 0."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column + 1)}2"


def to_c(formula: Formula, inputs: Sequence[Input], name: str = "formula") -> str:
    """Return a C99 function of the columns that the formula reads, in the table's order."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be an identifier of C, not {name!r}")
    # The prefix keeps a name from being a keyword, a macro or another column's.
    names = [
        "_".join([f"x{at}", *re.findall("[A-Za-z0-9]+", one.name)]) for at, one in enumerate(inputs)
    ]
    is_text = [one.kind == CATEGORY and not one.has_numeric_labels for one in inputs]
    read = sorted(formula.columns)
    parameters = ", ".join(
        ("const char *" if is_text[at] else "double ") + names[at] for at in read
    )
    headers = "#include <math.h>\n" + "#include <string.h>\n" * any(is_text[at] for at in read)
    body = _C(names, inputs).text(inlined(formula))
    return f"{headers}\ndouble {name}({parameters or 'void'})\n{{\n    return {body};\n}}\n"


def to_sql(formula: Formula, inputs: Sequence[Input], dialect: str = "standard") -> str:
    """Return an expression of SQL. The dialects differ only in how they read dates and times."""
    is_sqlite = one_of("dialect", dialect, ("standard", "sqlite")) == "sqlite"
    return _SQL(inputs, is_sqlite).text(inlined(formula))


def _c_text(text: str) -> str:
    """Return a string literal of UTF-8, with all but letters, digits and spaces in octal."""
    letters = (
        chr(b) if chr(b).isascii() and (chr(b).isalnum() or b == 32) else f"\\{b:03o}"
        for b in text.encode()
    )
    return f'"{"".join(letters)}"'
