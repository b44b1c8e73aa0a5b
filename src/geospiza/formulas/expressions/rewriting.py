"""Other ways to write a formula, in which one of its constants may turn out to be 0 or 1.

For example ``a - b/(x + c)`` is ``(a*x + d)/(x + c)``, which is the usual saturation law if the
data cannot tell d from 0.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator

from geospiza.formulas.expressions.formula import WAVES, Formula, apply, number
from geospiza.formulas.expressions.simplification import (
    BRACKETS,
    Atom,
    Sum,
    add,
    multiply,
    read,
    simplify,
    write,
)


def other_forms(formula: Formula) -> list[Formula]:
    """Return formulas of the same value, each rewritten in one place."""
    forms = []
    for part, put_back in _places(formula):
        with contextlib.suppress(ArithmeticError, ValueError):
            if part.op in WAVES:
                turn = number(math.pi / 2 * (1 if part.op == "cos" else -1))
                other = WAVES[1 - WAVES.index(part.op)]
                forms.append(simplify(put_back(apply(other, apply("+", part.args[0], turn)))))
                continue
            terms = read(part)
            forms.append(simplify(put_back(write(_expanded(terms)))))
            if (flipped := _with_reciprocal_inside(terms)) is not None:
                forms.append(simplify(put_back(flipped)))
            if len(terms) > 1:
                forms.append(simplify(put_back(_over_common_denominator(terms))))
                # Simplifying would multiply the factor in again.
                forms.append(put_back(_factored(terms)))
    return [form for form in dict.fromkeys(forms) if form != formula]


def in_base_ten(formula: Formula) -> Formula:
    """Return a formula with common logarithms in place of natural ones."""
    return formula.rewritten(
        lambda node: (
            apply("*", number(math.log(10)), apply("log10", *node.args))
            if node.op == "log"
            else node
        )
    )


def _places(
    formula: Formula, above: str = ""
) -> Iterator[tuple[Formula, Callable[[Formula], Formula]]]:
    """Yield the whole, each whole sum and each wave, with a function that replaces it."""
    if not above or formula.op in WAVES or (formula.op in "+-" and above not in "+-"):
        yield formula, lambda new: new
    for at, argument in enumerate(formula.args):
        for part, put_back in _places(argument, formula.op):
            yield part, functools.partial(_with_argument, formula, at, put_back)


def _with_argument(
    formula: Formula, at: int, put_back: Callable[[Formula], Formula], new: Formula
) -> Formula:
    return formula._replace(args=(*formula.args[:at], put_back(new), *formula.args[at + 1 :]))


def _expanded(terms: Sum) -> Sum:
    """Multiply out brackets and their squares."""
    parts = []
    for product, coefficient in terms.items():
        result: Sum = {(): coefficient}
        for atom, power in product:
            opens = atom.op == BRACKETS and power in (1, 2)
            for factor in [dict(atom.inside)] * int(power) if opens else [{((atom, power),): 1.0}]:
                result = add(
                    *(
                        multiply({a: c}, {b: d})
                        for a, c in result.items()
                        for b, d in factor.items()
                    )
                )
        parts.append(result)
    return add(*parts)


def _over_common_denominator(terms: Sum) -> Formula:
    below: dict[Atom, float] = {}
    for product in terms:
        below |= {atom: max(-power, below.get(atom, 0)) for atom, power in product if power < 0}
    denominator: Sum = {tuple(sorted(below.items())): 1.0}
    above = add(*(multiply({product: c}, denominator) for product, c in terms.items()))
    return apply("/", write(_expanded(above)), write(denominator))


def _with_reciprocal_inside(terms: Sum) -> Formula | None:
    """Write a term ``b/(T + c)`` as ``b/c - b/c**2/(1/T + 1/c)``, which saturates the other way."""
    for product, b in terms.items():
        inside = dict(product[0][0].inside) if len(product) == 1 else {}
        if (
            len(inside) == 2
            and () in inside
            and (product[0][0].op, product[0][1]) == (BRACKETS, -1)
        ):
            c = inside.pop(())
            below = apply("+", apply("/", number(1), write(inside)), number(1 / c))
            rest = write(add(terms, {product: -b, (): b / c}))
            return apply("-", rest, apply("/", number(b / c**2), below))
    return None


def nested_fractions(formula: Formula, in_fraction: bool = False) -> int:
    """Count the fractions that stand in another, with no function between."""
    is_fraction = formula.op == "/"
    in_any = is_fraction or (in_fraction and formula.op in ("+", "-", "*", "neg"))
    return (is_fraction and in_fraction) + sum(
        nested_fractions(one, in_any) for one in formula.args
    )


def _factored(terms: Sum) -> Formula:
    """Take out what all the terms share, and the coefficient of one that varies."""
    factors = [dict(product) for product in terms]
    shared = {
        atom: min((other[atom] for other in factors), key=abs)
        for atom, power in factors[0].items()
        if all(other.get(atom, 0) * power > 0 for other in factors)
    }
    common = tuple(sorted(shared.items()))
    inverse = tuple((atom, -power) for atom, power in common)
    rest = add(*(multiply({product: c}, {inverse: 1.0}) for product, c in terms.items()))
    lead = next(rest[product] for product in sorted(rest) if product)
    inside = write({product: c / lead for product, c in rest.items()})
    return apply("*", write({common: lead}), inside)
