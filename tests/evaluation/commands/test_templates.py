"""Values in arguments and in input files."""

import pytest

from geospiza.evaluation.commands.templates import Template
from geospiza.evaluation.errors import CommandError, SetupError

VALUES = {"shift": -5e-06, "n": 4.0, "v": [[1, 0.1], [2, 3]], "word": "{n} $(x)"}
VALUES["solver"] = {"kind": "adam"}
NAMES = [*VALUES, "solver.kind", "solver.momentum"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{shift}", ["-0.000005"]),
        ("{shift:10.2E}|{n:03d}", [" -5.00E-06|004"]),
        ("{v}", ["1", "0.1", "2", "3"]),
        ("-x={v[0]}", ["-x=1,0.1"]),
        ("{word}", ["{n} $(x)"]),
        ("{{n}} {print $1} {a: 1}", ["{n} {print $1} {a: 1}"]),
        ("--kind={solver.kind}", ["--kind=adam"]),
        ("--momentum={solver.momentum}", []),
    ],
)
def test_arguments(text, words):
    assert Template(text, NAMES).arguments(VALUES) == words


def test_a_file_keeps_its_own_braces_and_loses_inactive_lines():
    text = "a {{1}} {gain}\r\nm {solver.momentum}\r\nv {v[1]} {{shift}}\r\n"
    filled = Template(text, NAMES, is_file=True).text(VALUES)
    assert filled == "a {{1}} {gain}\r\nv 2 3 {shift}\r\n"


@pytest.mark.parametrize("text", ["{shfit}", "{N}", "{n:%5.2f}"])
def test_a_slip_in_a_file_is_refused(text):
    with pytest.raises(ValueError, match="for braces write"):
        Template(text, NAMES, is_file=True)


@pytest.mark.parametrize(
    ("text", "error"),
    [("{n:4.3f}", CommandError), ("{word:.3f}", SetupError), ("{v[2]}", SetupError)],
)
def test_what_cannot_be_written(text, error):
    with pytest.raises(error):
        Template(text, NAMES).arguments(VALUES)
