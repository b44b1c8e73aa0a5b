"""Simplification, printing and the work on constants."""

import ast

import numpy as np
import pytest

from geospiza.core.threads import Team
from geospiza.formulas.export import identifiers, to_latex, to_text
from geospiza.formulas.formula import Formula, apply, number
from geospiza.formulas.front import finish
from geospiza.formulas.rows import prepare
from geospiza.formulas.simplify import simplify, tidy

SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}


def parse(text):
    def build(node):
        match node:
            case ast.BinOp(left, op, right):
                return apply(SIGNS[type(op)], build(left), build(right))
            case ast.UnaryOp(_, operand):
                return apply("neg", build(operand))
            case ast.Call(function, [argument]):
                return apply(function.id, build(argument))
            case ast.Name(name):
                return Formula("column", column="xyz".index(name))
        return number(node.value)

    return build(ast.parse(text, mode="eval").body)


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
    assert to_text(simplify(parse(text)), "xyz") == simple


@pytest.mark.parametrize(
    "text", ["x - (y - z)", "x/(y*z)", "(-x)**2", "-x**2", "(x**2)**y", "x*(y/z)"]
)
def test_text_keeps_the_order_of_operations(text):
    assert to_text(parse(text), "xyz") == text


@pytest.mark.parametrize(
    ("truth", "found", "finished"),
    [
        ("x*y/(z + 2)", "x*y/(0.49*z + 1.01) + 0.001*x", "x*y/(z + 2)"),
        ("2.5*x**1.5", "exp(1.49*log(x))", "2.5*x**1.5"),
        ("log(x) - log(y)", "z*(log(0.6*x) - log(0.61*y))/z", "log(x) - log(y)"),
    ],
)
def test_constants_are_refitted_and_snapped(truth, found, finished):
    columns = list(np.random.default_rng(0).uniform(1, 3, (3, 100)))
    rows = prepare(columns, parse(truth).evaluate(columns), None)
    assert to_text(finish([parse(found)], rows, rows, 40, Team(1))[-1].formula, "xyz") == finished


def test_factors_that_were_rounded_to_one_are_not_printed():
    x, y = Formula("column", column=0), Formula("column", column=1)
    rounded = apply(
        "-", apply("*", number(-1), x), apply("*", number(1), apply("**", y, number(1)))
    )
    assert to_text(tidy(rounded), "xy") == "-x - y"


def test_every_column_gets_a_name_of_its_own():
    names = ["height m", "height_m", "lambda", "sin", "2nd", "m²", "%", "", "größe"]
    assert identifiers(names) == [
        *("height_m_", "height_m", "lambda_", "sin_", "x_2nd", "m2", "x_", "x__", "größe")
    ]


def test_names_stay_text_in_latex():
    latex = to_latex(parse("x*y + z"), [r"\input{a}_$", "theta", "x1"])
    assert r"\text{\textbackslash{}input\{a\}\_\$}" in latex
    assert r"\theta" in latex
    assert "x_{1}" in latex
