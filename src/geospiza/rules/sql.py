"""A list of rules as one expression of standard SQL."""

import numbers
from typing import Any

import numpy as np
import pandas as pd

from geospiza.files.columns import CATEGORY, FLAG, NUMBER
from geospiza.files.sql import sql_name, sql_text
from geospiza.files.times import DURATION, TIME
from geospiza.rules.model import Condition, DecisionList, Rule


def to_sql(rules: DecisionList) -> str:
    """Return a CASE expression that gives each row's class.

    A comparison with NULL is not true, so it fails as a test of a missing value does.
    """
    *tested, last = rules
    if not tested:
        return _literal(last.label)
    cases = [f"  WHEN {_premise(rule)} THEN {_literal(rule.label)}" for rule in tested]
    return "\n".join(["CASE", *cases, f"  ELSE {_literal(last.label)}", "END"])


def _premise(rule: Rule) -> str:
    tests = list(map(_test, rule.conditions))
    if rule.needed in (1, len(tests)):
        return (" AND " if rule.needed == len(tests) else " OR ").join(tests)
    votes = " + ".join(f"CASE WHEN {test} THEN 1 ELSE 0 END" for test in tests)
    return f"{votes} >= {rule.needed}"


def _test(condition: Condition) -> str:
    name, kind = sql_name(condition.column), condition.kind
    bounds = [(">", condition.above), ("<=", condition.up_to)]
    if not condition.values and not condition.has_bounds:
        if condition.negated and condition.missing:
            return "1 = 1"
        if not condition.negated and not condition.missing:
            return "1 = 0"
        return f"{name} IS {'NOT ' * condition.negated}NULL"
    if kind == CATEGORY:
        listed = ", ".join(map(sql_text, condition.values))
        tests = [f"{name} {'NOT ' * condition.negated}IN ({listed})"]
    elif kind == FLAG:
        # Databases keep a flag as a boolean, a number or text.
        spellings = "'false', '0', '0.0'" if condition.above is None else "'true', '1', '1.0'"
        tests = [f"LOWER(CAST({name} AS VARCHAR(5))) IN ({spellings})"]
    else:
        tests = [f"{name} {sign} {_bound(at, kind)}" for sign, at in bounds if at is not None]
    test = " AND ".join(tests) + f" OR {name} IS NULL" * condition.missing
    return f"({test})" if condition.missing or len(tests) > 1 else test


def _bound(bound: float, kind: str) -> str:
    if kind == NUMBER:
        return _literal(bound)
    if kind == DURATION:
        return f"INTERVAL '{bound:f}' SECOND"
    # SQLite compares times as text. With all its digits, a bound follows its shorter spellings.
    text = pd.Timestamp(round(bound * 1e6), unit="us").isoformat(" ", "microseconds")
    return sql_text(text.partition(" ")[2] if kind == TIME else text)


def _literal(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    return repr(value).removesuffix(".0") if type(value) is float else sql_text(str(value))
