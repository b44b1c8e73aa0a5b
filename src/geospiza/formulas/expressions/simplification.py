"""Simplification, by way of a normal form: a sum of coefficients times products of powers.

Each rule keeps the value wherever the original is defined. SymPy would take longer to import than
most searches take, and it multiplies out sums, which makes formulas larger.
"""

import functools
import math
from collections import Counter
from typing import NamedTuple, TypeAlias

from geospiza.formulas.expressions.formula import (
    GIVEN,
    OPERATIONS,
    WAVES,
    Formula,
    apply,
    as_exponent,
    number,
)


class Atom(NamedTuple):
    """A column, a function of a sum, a sum in brackets, or a `node` that no rule looks into."""

    op: str
    inside: tuple[tuple["Product", float], ...] = ()
    column: int = 0
    origin: float = 0.0
    node: tuple[Formula, ...] = ()


Product: TypeAlias = tuple[tuple[Atom, float], ...]
Sum: TypeAlias = dict[Product, float]

_COLUMN, BRACKETS = "", "~"  # These sort first and last among a product's factors.
_LARGEST_EXPONENT = 100
_ODD = ("sin", "tanh", "atan", "erf")


def simplify(formula: Formula) -> Formula:
    """Fold constants, gather like terms and factors, and print as few coefficients as can be.

    Raises
    ------
    ArithmeticError, ValueError
        If a constant overflows or is undefined.
    """
    return write(_absorb_scales(read(formula)))


def read(formula: Formula) -> Sum:
    """Return a formula's normal form."""
    op = formula.op
    if op == "number":
        return add({(): formula.value})
    if op == "column":
        return {((Atom(_COLUMN, (), formula.column, formula.value), 1.0),): 1.0}
    if op == "category":
        return {((Atom(op, node=(formula,)), 1.0),): 1.0}
    first, last = read(formula.args[0]), read(formula.args[-1]) if formula.args[1:] else {}
    if (
        formula.body
        or op in ("minimum", "maximum", "log10")
        or (op == "**" and not _is_number(last))
    ):
        return _opaque(formula, [first, last][: len(formula.args)])
    if op in ("+", "-"):
        return add(first, _times(last, 1.0 if op == "+" else -1.0))
    if op in ("*", "/"):
        return multiply(first, last if op == "*" else _power(last, -1.0))
    if op in ("**", "sqrt"):
        return _power(first, last.get((), 0.0) if op == "**" else 0.5)
    return _times(first, -1.0) if op == "neg" else _call(op, first)


def _opaque(formula: Formula, arguments: list[Sum]) -> Sum:
    """Return a function for which there are no rules, but that a factor comes out of a minimum."""
    varying = [terms for terms in arguments if not _is_number(terms)]
    scale = abs(_lead(varying[-1])) if varying and formula.op in ("minimum", "maximum") else 1.0
    node = formula._replace(args=tuple(write(_over(terms, scale)) for terms in arguments))
    if not varying:
        return add({(): _finite(node.evaluate([]))})
    return {((Atom(formula.op, node=(node,)), 1.0),): scale}


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError("a constant has no finite value")
    return float(value)


def add(*sums: Sum) -> Sum:
    """Return the total of some sums."""
    total: Sum = {}
    for terms in sums:
        for product, coefficient in terms.items():
            total[product] = total.get(product, 0.0) + coefficient
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def _times(terms: Sum, factor: float) -> Sum:
    return add({product: coefficient * factor for product, coefficient in terms.items()})


def _is_number(terms: Sum) -> bool:
    return not any(terms)


def _lead(terms: Sum) -> float:
    """Return the coefficient to take out of a sum so that most terms are left with none."""
    varying = [(product, terms[product]) for product in sorted(terms) if product]
    # A bare reciprocal prints its coefficient for nothing, as its numerator.
    counts = Counter(abs(c) for product, c in varying if max(power for _, power in product) > 0)
    return max(varying, key=lambda term: counts[abs(term[1])])[1]


def _over(terms: Sum, divisor: float) -> Sum:
    return {product: coefficient / divisor for product, coefficient in terms.items()}


def _atom(op: str, terms: Sum) -> Atom:
    return Atom(op, tuple(sorted(_absorb_scales(terms).items())))


def _as_term(terms: Sum) -> tuple[Product, float]:
    if len(terms) == 1:
        return next(iter(terms.items()))
    lead = math.copysign(_lead(terms), max(terms.values()))
    return ((_atom(BRACKETS, _over(terms, lead)), 1.0),), lead


def _from_factors(factors: Product, coefficient: float) -> Sum:
    powers: dict[Atom, float] = {}
    exponent: Sum = {}
    for atom, power in factors:
        if atom.op == "exp":
            exponent = add(exponent, _times(dict(atom.inside), power))
            continue
        if power < 0 and _is_fraction(atom):
            atom, power = _atom(BRACKETS, _power(dict(atom.inside), -1.0)), -power
        powers[atom] = powers.get(atom, 0.0) + power
    if exponent:
        powers[_atom("exp", exponent)] = 1.0
    product = tuple(sorted((atom, power) for atom, power in powers.items() if power))
    if len(product) == 1 and product[0][0].op == BRACKETS and product[0][1] == 1:
        return _times(dict(product[0][0].inside), coefficient)
    return {product: coefficient}


def _is_fraction(atom: Atom) -> bool:
    is_one_term = atom.op == BRACKETS and len(atom.inside) == 1
    return is_one_term and any(power < 0 for _, power in atom.inside[0][0])


def multiply(first: Sum, second: Sum) -> Sum:
    """Return a product, in which a sum of several terms stays in brackets."""
    if _is_number(first) or _is_number(second):
        constant, other = (first, second) if _is_number(first) else (second, first)
        return _times(other, constant.get((), 0.0))
    (left, a), (right, b) = _as_term(first), _as_term(second)
    return _from_factors(left + right, a * b)


def _power(terms: Sum, exponent: float) -> Sum:
    if _is_number(terms):
        return add({(): math.pow(terms.get((), 0.0), exponent)})
    product, coefficient = _as_term(terms)
    # A root passes to the factors only if none can be negative or hide a sign in an even power.
    signed = [power for atom, power in product if atom.op != "exp" and power.is_integer()]
    if not exponent.is_integer() and (coefficient < 0 or signed not in ([], [1], [-1])):
        inside = _atom(BRACKETS, _over(terms, abs(coefficient)))
        product, coefficient = ((inside, 1.0),), abs(coefficient)
    raised = tuple((atom, power * exponent) for atom, power in product)
    return _from_factors(raised, math.pow(coefficient, exponent))


def _call(op: str, terms: Sum) -> Sum:
    if _is_number(terms):
        return add({(): _finite(OPERATIONS[op].apply(terms.get((), 0.0)))})
    if op == "exp":
        return _exponential(terms)
    lead = _lead(terms)
    if op == "log":
        if len(terms) == 1 and lead > 0 and (exponent := _argument_of("exp", *terms)):
            return add(exponent, {(): math.log(lead)})
        return {((_atom(op, terms), 1.0),): 1.0}
    taken = lead if op == "abs" else math.copysign(1.0, lead)
    terms, factor = _over(terms, taken), taken if op in _ODD else abs(taken)
    if op in WAVES and (half_turns := round(terms.get((), 0.0) / math.pi)):
        terms, factor = add(terms, {(): -half_turns * math.pi}), factor * (-1) ** (half_turns % 2)
    return {((_atom(op, terms), 1.0),): factor}


def _exponential(terms: Sum) -> Sum:
    outside: Sum = {(): 1.0}
    inside: Sum = {}
    for product, coefficient in terms.items():
        if not product and abs(coefficient) < _LARGEST_EXPONENT:
            outside = _times(outside, math.exp(coefficient))
        elif base := _argument_of("log", product):
            outside = multiply(outside, _power(base, coefficient))
        else:
            inside[product] = coefficient
    return multiply(outside, {((_atom("exp", inside), 1.0),): 1.0}) if inside else outside


def _argument_of(op: str, product: Product) -> Sum:
    """Return the argument of a product that is one call of `op`, and otherwise nothing."""
    is_call = len(product) == 1 and product[0][0].op == op and product[0][1] == 1
    return dict(product[0][0].inside) if is_call else {}


def _absorb_scales(terms: Sum) -> Sum:
    """Move factors from inside logarithms to the sum's constant, if it has one."""
    if () not in terms:
        return terms
    parts: list[Sum] = []
    for product, coefficient in terms.items():
        if argument := _argument_of("log", product):
            lead = abs(_lead(argument))
            product = ((_atom("log", _over(argument, lead)), 1.0),)
            parts.append({(): coefficient * math.log(lead)})
        parts.append({product: coefficient})
    return add(*parts)


def write(terms: Sum) -> Formula:
    """Return a normal form as a formula. A term that is exactly 1 is not to be fitted again."""
    if _is_number(terms):
        return number(terms.get((), 0.0))
    shared, *others = {abs(coefficient) for coefficient in terms.values()}
    if len(terms) > 1 and shared != 1 and not others:
        return apply("*", number(shared), write(_over(terms, shared)))
    ordered = sorted(terms.items(), key=lambda term: (term[1] < 0, not term[0], term[0]))
    formula = _write_term(*ordered[0])
    for product, coefficient in ordered[1:]:
        term = _write_term(product, abs(coefficient))
        formula = apply("+" if coefficient > 0 else "-", formula, term)
    return formula


def _write_term(product: Product, coefficient: float) -> Formula:
    """Write the coefficient, or its sign, inside a pair of brackets if that is shorter."""
    if not product and abs(coefficient) == 1:
        return number(coefficient, GIVEN)
    ways = [_write_product(product, coefficient)]
    for index, (atom, power) in enumerate(product):
        if atom.op == BRACKETS and abs(power) == 1:
            for moved in sorted({-1.0, coefficient} - {1.0}) if coefficient != 1 else ():
                inside = _atom(BRACKETS, _times(dict(atom.inside), moved**power))
                changed = (*product[:index], (inside, power), *product[index + 1 :])
                ways.append(_write_product(changed, coefficient / moved))
    return min(ways, key=lambda way: way.size)


def _write_product(product: Product, coefficient: float) -> Formula:
    above = [_write_power(atom, power) for atom, power in product if power > 0]
    above.sort(key=lambda factor: factor.op != "category")
    below = [_write_power(atom, -power) for atom, power in product if power < 0]
    if abs(coefficient) != 1 or not above:
        above.insert(0, number(coefficient, GIVEN * (abs(coefficient) == 1)))
    elif coefficient < 0:
        above[0] = apply("neg", above[0])
    times = functools.partial(apply, "*")
    numerator = functools.reduce(times, above)
    return apply("/", numerator, functools.reduce(times, below)) if below else numerator


@functools.lru_cache(256)  # Each level of brackets is written in several ways.
def _write_power(atom: Atom, power: float) -> Formula:
    if atom.op == _COLUMN:
        base = Formula("column", value=atom.origin, column=atom.column)
    elif atom.node:
        (base,) = atom.node
    else:
        base = write(dict(atom.inside))
        if atom.op in WAVES and base.op in ("+", "-"):
            # A phase is 1 only by chance.
            base = base._replace(
                args=tuple(
                    one if one.args or one.columns else number(one.value) for one in base.args
                )
            )
        base = base if atom.op == BRACKETS else apply(atom.op, base)
    if power == 1:
        return base
    return apply("sqrt", base) if power == 0.5 else apply("**", base, as_exponent(power))
