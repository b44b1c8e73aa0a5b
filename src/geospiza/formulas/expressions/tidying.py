"""The last changes to a formula whose constants are final, which leave them their few digits."""

from decimal import Decimal

from geospiza.formulas.expressions.formula import Formula, apply, number


def tidy(formula: Formula) -> Formula:
    """Drop factors and powers that were rounded to 1, and write ``a + -5*x`` as ``a - 5*x``.

    Also (t - origin) + c becomes t less another origin.
    """
    return formula.rewritten(_tidied)


def _tidied(formula: Formula) -> Formula:
    if formula.op not in ("part", "neg", "*", "**", "+", "-"):
        return formula
    op, first, last = formula.op, formula.args[0], formula.args[-1]
    if op == "part" or (op == "**" and _is_number(last, 1)):
        return first
    if op == "neg":
        return _negated(first) if _leading(first).op == "number" else formula
    if op == "*" and (_is_number(first, 1) or _is_number(first, -1)):
        return last if first.value > 0 else apply("neg", last)
    if op in ("*", "**"):
        return formula
    lead = _leading(last)
    if lead.op == "neg" or (lead.op == "number" and lead.value < 0):
        op, last = "-" if op == "+" else "+", _negated(last)
    if first.op == "column" and first.value and last.op == "number":
        origin = _exact_sum(first.value, -last.value if op == "+" else last.value)
        return apply("-" if origin > 0 else "+", first._replace(value=0.0), number(abs(origin)))
    if op == "-" and first.op == "number" and last.op == "column" and last.value:
        return apply("-", number(_exact_sum(first.value, last.value)), last._replace(value=0.0))
    return apply(op, first, last)


def _is_number(formula: Formula, value: float) -> bool:
    return formula.op == "number" and formula.value == value


def _leading(formula: Formula) -> Formula:
    """Return the first factor of a product or quotient."""
    return _leading(formula.args[0]) if formula.op in ("*", "/") else formula


def _negated(formula: Formula) -> Formula:
    """Change the sign of a product whose first factor is a number or a negation."""
    if formula.op in ("*", "/"):
        return apply(formula.op, _negated(formula.args[0]), formula.args[1])
    return formula.args[0] if formula.op == "neg" else formula._replace(value=-formula.value)


def _exact_sum(first: float, second: float) -> float:
    return float(Decimal(repr(first)) + Decimal(repr(second)))
