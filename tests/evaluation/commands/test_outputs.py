"""Values as programs print them."""

import math

import pytest

from geospiza.evaluation.commands.numerals import to_float
from geospiza.evaluation.commands.outputs import Output, read_ending
from geospiza.evaluation.errors import CommandError


@pytest.fixture
def printed(tmp_path):
    def write(text):
        (tmp_path / "stdout.txt").write_bytes(text.encode())
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("1500 1500. +1.5e3 1.5E+003 1.5D+03 .15q4 0x1.77p+10", 1500),
        ("0.15-103 1.5-104", 1.5e-104),
        ("−2 -2.0", -2),
        ("-inf -Infinity -1.#INF -1.#INF00e+000 -1.#J", -math.inf),
        ("nan -nan(ind) NaN nan(0x7ff8) NaNQ -1.#IND00 1.#QNAN0", math.nan),
    ],
)
def test_numbers_of_c_fortran_and_msvc(words, value):
    assert {repr(to_float(word)) for word in words.split()} == {repr(float(value))}


@pytest.mark.parametrize("word", ["", "*****", "1_000", "1.2.3", "12-100", "info", "١٢", "1e"])
def test_other_words_are_no_numbers(word):
    assert to_float(word) is None


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -30",
        "step 1\r\n 1.5D+00,\t-3e1 \r\n\r\n",
        "10%\r99%\r\x1b[K1.5 -30\n",
        "0.1500E+01-0.3000E+02",
        "1.5,-30,",
        "[1.5, -30]",
        '{"step": 1}\r{"load": -30, "cost": 1.5}',
        'done\n{\n "cost": 1.5,\n "load": -30\n}',
    ],
)
def test_endings(printed, text):
    given = read_ending(printed(text), "stdout.txt", ["cost", "load"], None)
    assert given == {"cost": 1.5, "load": -30}


@pytest.mark.parametrize(
    "text", ["", "1.5", "1,5 30", "1 2\ndone", '{"cost": 1}', '{"cost": "1", "load": 2}']
)
def test_other_endings_are_failures(printed, text):
    with pytest.raises(CommandError):
        read_ending(printed(text), "stdout.txt", ["cost", "load"], None)


def test_a_comma_between_digits_needs_a_word_from_the_user(printed):
    folder = printed("12,5")
    for names in ["a"], ["a", "b"]:
        with pytest.raises(CommandError, match='decimal = ","'):
            read_ending(folder, "stdout.txt", names, None)
    assert read_ending(folder, "stdout.txt", ["a"], ",") == {"a": 12.5}
    assert read_ending(folder, "stdout.txt", ["a", "b"], ".") == {"a": 12, "b": 5}
    assert Output(label="a").read(printed("a = 12,5"), ",") == 12.5


@pytest.mark.parametrize(
    "text",
    [
        "peak stress 2.5",
        "peak stress = 9\npeak  stress: 2.5MPa, at node 7\nwriting peak stress to disk",
        "peak stress (N/mm2) ....... 0.25D+01\noffpeak stress = 1\npeak stress2 = 1",
        '{"peak stress": 2.5, "n": 1}',
        "| peak stress | 2.5 |",
        "peak stress,2.5,7",
        "The peak stress is 2.5.",
    ],
)
def test_labels(printed, text):
    assert Output(label="peak stress").read(printed(text), None) == 2.5


@pytest.mark.parametrize("last", ["= failed", "******", "=", "1,234", "12:30", "4.7k", "1.2.3"])
def test_a_last_value_in_doubt_is_not_passed_over_for_an_earlier_one(printed, last):
    with pytest.raises(CommandError):
        Output(label="stress").read(printed(f"stress = 1\nstress {last}\n"), None)


def test_a_pattern_and_what_to_take(printed):
    folder, pattern = printed("T 1 at 3.\nT 2 at 7.\nT 3 at 2.\n"), r"^T \d at (\S+)$"
    takes = {"first": 3, "last": 2, "min": 2, "max": 7, "mean": 4, "sum": 12}
    assert {one: Output(pattern=pattern, take=one).read(folder, None) for one in takes} == takes


@pytest.mark.parametrize(
    ("text", "decimal"),
    [
        ("T,Drag\n0,9\n1,2.5\n,\n", None),
        ('\ufeffRun 7, fine mesh\r\n\r\n"t", "drag"\r\n0, 9\r\n1, 2.5,\r\n\r\n', None),
        ("t;drag\n0;9\n1;2,5\n", ","),
        ("# t drag\n 0  9\n 1  2.5\n# finished\n", None),
        ("#t\tdrag\n0\t9\nt\tdrag\n1\t2.5\n", None),
    ],
)
@pytest.mark.parametrize("column", ["drag", 2])
def test_columns(printed, text, decimal, column):
    assert Output(column=column).read(printed(text), decimal) == 2.5


@pytest.mark.parametrize("text", ["t,drag\n", "t,lift\n0,1", "t,drag\n0,9\n1,", "t,drag\n1,2,5"])
def test_a_missing_or_shifted_cell_is_a_failure(printed, text):
    with pytest.raises(CommandError):
        Output(column="drag").read(printed(text), None)


def test_a_row_that_begins_with_a_spreadsheets_error_is_no_comment(printed):
    folder = printed("t,drag\n#N/A,7\n# 1,9\n2,3\n")
    assert Output(column="drag", take="max").read(folder, None) == 7
