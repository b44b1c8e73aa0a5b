"""Simplification, printing and the work on constants."""

import numpy as np
import pytest

from geospiza.formulas.expressions.formula import FREE, apply, column, number
from geospiza.formulas.expressions.parsing import Parser
from geospiza.formulas.expressions.printing import Python, identifiers
from geospiza.formulas.expressions.rewriting import other_forms
from geospiza.formulas.expressions.simplification import simplify
from geospiza.formulas.expressions.sympy_export import to_latex
from geospiza.formulas.expressions.tidying import tidy
from geospiza.formulas.inputs import Input

to_text = Python("xyz").text


def parse(text):
    return Parser("text", {name: column(at) for at, name in enumerate("xyz")}, {}, FREE).parse(text)


@pytest.mark.parametrize(
    ("text", "simple"),
    [
        ("x + 2*x - y + y", "3*x"),
        ("(2*x)*(3*y)/(x*x*x)", "6*y/x**2"),
        ("(2*x + 2*y)*z/2", "z*(x + y)"),
        ("-z*(x - y)", "z*(y - x)"),
        ("exp(0.8*log(x))", "x**0.8"),
        ("exp(x)/exp(y)", "exp(x - y)"),
        ("log(exp(2*x))", "2*x"),
        ("sin(-x)*cos(-y)", "-cos(y)*sin(x)"),
        ("x/sqrt(4*y)", "0.5*x/sqrt(y)"),
        ("1/sqrt(x/y)", "sqrt(y/x)"),
        # These would change with the signs of x and y.
        ("sqrt(x**2)", "sqrt(x**2)"),
        ("sqrt(x*y)", "sqrt(x*y)"),
        ("sqrt(-x)", "sqrt(-x)"),
        ("x - x", "0"),
    ],
)
def test_simplification(text, simple):
    assert to_text(simplify(parse(text))) == simple


@pytest.mark.parametrize(
    "text", ["x - (y - z)", "x/(y*z)", "(-x)**2", "-x**2", "(x**2)**y", "x*(y/z)"]
)
def test_text_keeps_the_order_of_operations(text):
    assert to_text(parse(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "3 - 2/(x + 1.5)",
        "z*(2 + 3*x)**2 - x",
        "2*x*y - 5*x*exp(-y)",
        "1/(1/x + 3/y)",
        "cos(2*x + 1)",
    ],
)
def test_other_forms_have_the_same_values(text):
    columns, formula = np.random.default_rng(0).uniform(1, 3, (3, 20)), parse(text)
    assert other_forms(formula)
    for form in other_forms(formula):
        assert form.evaluate(columns) == pytest.approx(formula.evaluate(columns))


def test_phases_are_reduced():
    wave = simplify(parse("sin(2*x + 10)"))
    assert to_text(wave) == f"-sin(2*x + {10 - 3 * np.pi})"


def test_factors_of_one_and_double_signs_are_not_printed():
    x, y = column(0), column(1)
    rounded = apply(
        "-", apply("*", number(-1), x), apply("*", number(1), apply("**", y, number(1)))
    )
    assert to_text(tidy(rounded)) == "-x - y"
    assert to_text(tidy(parse("x + -5 - -2*y/z"))) == "x - 5 + 2*y/z"


def test_every_column_gets_a_name_of_its_own():
    names = ["height m", "height_m", "lambda", "sin", "2nd", "m²", "%", "", "größe"]
    assert identifiers(names) == [
        *("height_m_", "height_m", "lambda_", "sin_", "x_2nd", "m2", "x_", "x__", "größe")
    ]


def test_names_stay_text_in_latex():
    latex = to_latex(parse("x*y + z"), list(map(Input, [r"\input{a}_$", "theta", "x1"])))
    assert r"\text{\textbackslash{}input\{a\}\_\$}" in latex
    assert r"\theta" in latex
    assert "x_{1}" in latex
    assert to_latex(parse("x/y"), [Input("Rho"), Input("P")]) == r"\frac{\text{Rho}}{P}"
    assert "{exp}" in to_latex(parse("x*exp(y)"), [Input("e"), Input("omicron")])
