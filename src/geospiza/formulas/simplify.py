"""Simplification, by way of a normal form: a sum of coefficients times products of powers.

Each rule keeps the value wherever the original is defined. SymPy would take longer to import than
most searches take, and it multiplies out sums, which makes formulas larger.
"""

import functools
import math
from collections import Counter
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from geospiza.formulas.formula import Formula, apply, number


class Atom(NamedTuple):
    """A column, a function of a sum, or a sum in brackets."""

    op: str
    inside: tuple[tuple["Product", float], ...] = ()
    column: int = 0
    origin: float = 0.0


Product: TypeAlias = tuple[tuple[Atom, float], ...]
Sum: TypeAlias = dict[Product, float]

_COLUMN, _BRACKETS = "", "~"  # These sort first and last among a product's factors.
_LARGEST_EXPONENT = 100


def simplify(formula: Formula) -> Formula:
    """Fold constants, gather like terms and factors, and print as few coefficients as can be.

    Raises
    ------
    ArithmeticError, ValueError
        If a constant overflows or is undefined.
    """
    return _write_sum(_absorb_scales(_read(formula)))


def tidy(formula: Formula) -> Formula:
    """Shorten a formula whose constants are final, and leave them their few digits.

    Factors and powers that were rounded to 1 go, and (t - origin) + c becomes t - another origin.
    """
    formula = formula._replace(args=tuple(map(tidy, formula.args)))
    if formula.op == "*" and formula.args[0] in (number(1), number(-1)):
        return formula.args[1] if formula.args[0].value > 0 else apply("neg", formula.args[1])
    if formula.op == "**" and formula.args[1] == number(1):
        return formula.args[0]
    if formula.op in ("+", "-"):
        first, last = formula.args
        if first.op == "column" and first.value and last.op == "number":
            shift = -last.value if formula.op == "+" else last.value
            return first._replace(value=_exact_sum(first.value, shift))
        if formula.op == "-" and first.op == "number" and last.op == "column" and last.value:
            return apply("-", number(_exact_sum(first.value, last.value)), last._replace(value=0.0))
    return formula


def _exact_sum(first: float, second: float) -> float:
    return float(Decimal(repr(first)) + Decimal(repr(second)))


def _read(formula: Formula) -> Sum:
    op = formula.op
    if op == "number":
        return _add({(): formula.value})
    if op == "column":
        return {((Atom(_COLUMN, (), formula.column, formula.value), 1.0),): 1.0}
    first, last = _read(formula.args[0]), _read(formula.args[-1]) if formula.args[1:] else {}
    if op in ("+", "-"):
        return _add(first, _times(last, 1.0 if op == "+" else -1.0))
    if op in ("*", "/"):
        return _multiply(first, last if op == "*" else _power(last, -1.0))
    if op in ("**", "sqrt"):
        return _power(first, last.get((), 0.0) if op == "**" else 0.5)
    return _times(first, -1.0) if op == "neg" else _call(op, first)


def _add(*sums: Sum) -> Sum:
    total: Sum = {}
    for terms in sums:
        for product, coefficient in terms.items():
            total[product] = total.get(product, 0.0) + coefficient
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def _times(terms: Sum, factor: float) -> Sum:
    return _add({product: coefficient * factor for product, coefficient in terms.items()})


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
    return ((_atom(_BRACKETS, _over(terms, lead)), 1.0),), lead


def _from_factors(factors: Product, coefficient: float) -> Sum:
    powers: dict[Atom, float] = {}
    exponent: Sum = {}
    for atom, power in factors:
        if atom.op == "exp":
            exponent = _add(exponent, _times(dict(atom.inside), power))
            continue
        if power < 0 and _is_fraction(atom):
            atom, power = _atom(_BRACKETS, _power(dict(atom.inside), -1.0)), -power
        powers[atom] = powers.get(atom, 0.0) + power
    if exponent:
        powers[_atom("exp", exponent)] = 1.0
    product = tuple(sorted((atom, power) for atom, power in powers.items() if power))
    if len(product) == 1 and product[0][0].op == _BRACKETS and product[0][1] == 1:
        return _times(dict(product[0][0].inside), coefficient)
    return {product: coefficient}


def _is_fraction(atom: Atom) -> bool:
    is_one_term = atom.op == _BRACKETS and len(atom.inside) == 1
    return is_one_term and any(power < 0 for _, power in atom.inside[0][0])


def _multiply(first: Sum, second: Sum) -> Sum:
    if _is_number(first) or _is_number(second):
        constant, other = (first, second) if _is_number(first) else (second, first)
        return _times(other, constant.get((), 0.0))
    (left, a), (right, b) = _as_term(first), _as_term(second)
    return _from_factors(left + right, a * b)


def _power(terms: Sum, exponent: float) -> Sum:
    if _is_number(terms):
        return _add({(): math.pow(terms.get((), 0.0), exponent)})
    product, coefficient = _as_term(terms)
    # A root passes to the factors only if none can be negative or hide a sign in an even power.
    signed = [power for atom, power in product if atom.op != "exp" and power.is_integer()]
    if not exponent.is_integer() and (coefficient < 0 or signed not in ([], [1], [-1])):
        inside = _atom(_BRACKETS, _over(terms, abs(coefficient)))
        product, coefficient = ((inside, 1.0),), abs(coefficient)
    raised = tuple((atom, power * exponent) for atom, power in product)
    return _from_factors(raised, math.pow(coefficient, exponent))


def _call(op: str, terms: Sum) -> Sum:
    if _is_number(terms):
        return _add({(): getattr(math, "fabs" if op == "abs" else op)(terms.get((), 0.0))})
    if op == "exp":
        return _exponential(terms)
    lead = _lead(terms)
    if op == "log":
        if len(terms) == 1 and lead > 0 and (exponent := _argument_of("exp", *terms)):
            return _add(exponent, {(): math.log(lead)})
        return {((_atom(op, terms), 1.0),): 1.0}
    taken = lead if op == "abs" else math.copysign(1.0, lead)
    return {
        ((_atom(op, _over(terms, taken)), 1.0),): taken if op in ("sin", "tanh") else abs(taken)
    }


def _exponential(terms: Sum) -> Sum:
    outside: Sum = {(): 1.0}
    inside: Sum = {}
    for product, coefficient in terms.items():
        if not product and abs(coefficient) < _LARGEST_EXPONENT:
            outside = _times(outside, math.exp(coefficient))
        elif base := _argument_of("log", product):
            outside = _multiply(outside, _power(base, coefficient))
        else:
            inside[product] = coefficient
    return _multiply(outside, {((_atom("exp", inside), 1.0),): 1.0}) if inside else outside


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
    return _add(*parts)


def _write_sum(terms: Sum) -> Formula:
    if _is_number(terms):
        return number(terms.get((), 0.0))
    ordered = sorted(terms.items(), key=lambda term: (term[1] < 0, not term[0], term[0]))
    formula = _write_term(*ordered[0])
    for product, coefficient in ordered[1:]:
        term = _write_term(product, abs(coefficient))
        formula = apply("+" if coefficient > 0 else "-", formula, term)
    return formula


def _write_term(product: Product, coefficient: float) -> Formula:
    """Write the coefficient, or its sign, inside a pair of brackets if that is shorter."""
    ways = [_write_product(product, coefficient)]
    for index, (atom, power) in enumerate(product):
        if atom.op == _BRACKETS and abs(power) == 1:
            for moved in sorted({-1.0, coefficient} - {1.0}) if coefficient != 1 else ():
                inside = _atom(_BRACKETS, _times(dict(atom.inside), moved**power))
                changed = (*product[:index], (inside, power), *product[index + 1 :])
                ways.append(_write_product(changed, coefficient / moved))
    return min(ways, key=lambda way: way.size)


def _write_product(product: Product, coefficient: float) -> Formula:
    above = [_write_power(atom, power) for atom, power in product if power > 0]
    below = [_write_power(atom, -power) for atom, power in product if power < 0]
    if abs(coefficient) != 1 or not above:
        above.insert(0, number(coefficient))
    elif coefficient < 0:
        above[0] = apply("neg", above[0])
    times = functools.partial(apply, "*")
    numerator = functools.reduce(times, above)
    return apply("/", numerator, functools.reduce(times, below)) if below else numerator


@functools.lru_cache(256)  # Each level of brackets is written in several ways.
def _write_power(atom: Atom, power: float) -> Formula:
    if atom.op == _COLUMN:
        base = Formula("column", value=atom.origin, column=atom.column)
    else:
        base = _write_sum(dict(atom.inside))
        base = base if atom.op == _BRACKETS else apply(atom.op, base)
    if power == 1:
        return base
    return apply("sqrt", base) if power == 0.5 else apply("**", base, number(power))
