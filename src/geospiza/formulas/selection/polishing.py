"""From the search's trees to finished formulas: simplifying, refitting and snapping in float64."""

import contextlib
import math
from collections.abc import Iterable, Sequence

import numpy as np

from geospiza.formulas.expressions.formula import Formula, apply, number
from geospiza.formulas.expressions.rewriting import in_base_ten, nested_fractions, other_forms
from geospiza.formulas.expressions.tidying import tidy
from geospiza.formulas.fitting.categories import vary_by_category, with_mean_for_others
from geospiza.formulas.fitting.least_squares import Fit, refit, rounded, snap
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.problem import Problem
from geospiza.formulas.selection.description_length import (
    Candidate,
    assess,
    constant_penalty,
    effective_count,
    node_penalty,
    rounding_floor,
)
from geospiza.formulas.selection.poles import Probes

# So many of the best formulas are rewritten, in each of so many rounds, if they are no larger.
_REWRITTEN, _ROUNDS, _MOST_REWRITTEN_SIZE = 5, 3, 26
# Only formulas within this of the shortest description are likely to take over when rewritten.
_WITHIN_REACH = 25.0
_MOST_SNAPS, _NODES_FOR_CLARITY = 4, 2


class Polisher:
    """Finishes formulas on one set of weighted rows."""

    def __init__(self, problem: Problem, rows: Rows, probes: Probes) -> None:
        self.problem, self.rows, self.probes = problem, rows, probes

    @np.errstate(all="ignore")
    def draft(self, shape: Formula, steps: int | None = None) -> Fit | None:
        """Give a formula any intercept, and simplify and fit it. Return None if it has no value."""
        rows, problem = self.rows, self.problem
        # A formula whose constants overflow in the table's units cannot be printed.
        with contextlib.suppress(ArithmeticError, ValueError):
            if problem.has_intercept:
                shift = rows.constant - (rows.shares * shape.evaluate(rows.columns)).sum()
                shape = apply("+", shape, number(shift or 1e-30 * rows.deviation))
            fit = refit(problem.simplify(shape), rows, steps)
            if fit.error < math.inf:
                return vary_by_category(fit, rows, problem.categories)
        return None

    def polish(self, shape: Formula) -> list[Candidate]:
        """Return a formula finished, and any simpler ones that fit about as well."""
        fit = self.draft(shape)
        return [] if fit is None else self._assessed([fit, *self._snapped(fit, one_by_one=False)])

    @np.errstate(all="ignore")
    def rewrite(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return more formulas, from other forms of the best candidates."""
        found: list[Candidate] = []
        done: set[tuple[str, int]] = set()
        for _ in range(_ROUNDS):
            ranked = sorted([*candidates, *found], key=lambda candidate: candidate.length)
            near = [one for one in ranked if one.length < ranked[0].length + _WITHIN_REACH]
            distinct = {self._identity(one.fit): one.fit for one in reversed(near)}
            for key in list(dict.fromkeys(self._identity(one.fit) for one in near))[:_REWRITTEN]:
                if key not in done and distinct[key].shape.size <= _MOST_REWRITTEN_SIZE:
                    done.add(key)
                    found += self._assessed(self._variants(distinct[key]))
        return found

    @np.errstate(all="ignore")
    def in_usual_form(self, candidate: Candidate) -> Candidate:
        """Clear a fraction within a fraction, if that takes few nodes and no more constants."""
        fit = candidate.fit
        for form in self._forms(fit.formula) if nested_fractions(fit.shape) else ():
            if not nested_fractions(form) and form.size <= fit.shape.size + _NODES_FOR_CLARITY:
                for other in self._assessed([refit(form, self.rows)]):
                    if len(other.fit.constants) <= len(fit.constants):
                        return other
        return candidate

    def printed(self, candidate: Candidate) -> Formula:
        """Return a candidate with its constants rounded, as it will be printed."""
        return tidy(self.rounded(candidate))

    def rounded(self, candidate: Candidate) -> Formula:
        """Return a candidate with its constants rounded, and a template's parts still marked."""
        return with_mean_for_others(rounded(candidate.fit), self.rows)

    def _identity(self, fit: Fit) -> tuple[str, int]:
        return f"{max(fit.error, rounding_floor(self.rows)):.3e}", fit.shape.size

    def _variants(self, fit: Fit) -> list[Fit]:
        """Return what snapping makes of each form of a fit, and any form that is shorter."""
        fits = self._snapped(fit, one_by_one=True)
        for form in self._forms(fit.formula):
            other = refit(form, self.rows)
            fits += [other] if form.size < fit.shape.size else []
            fits += self._snapped(other, one_by_one=True) if other.error < math.inf else []
        return fits

    def _forms(self, formula: Formula) -> list[Formula]:
        if self.problem.template:
            return []
        forms = other_forms(formula)
        if formula.count_of("log"):
            with contextlib.suppress(ArithmeticError, ValueError):
                forms.append(self.problem.simplify(in_base_ten(formula)))
        return [form for form in forms if self.problem.permits(form, like=formula)]

    @np.errstate(all="ignore")
    def _snapped(self, fit: Fit, one_by_one: bool) -> list[Fit]:
        """Return simpler and simpler fits, without constants that are not worth their penalty."""
        rows, fits = self.rows, list[Fit]()
        floor = rounding_floor(rows)
        with contextlib.suppress(ArithmeticError, ValueError):
            for _ in range(_MOST_SNAPS if one_by_one else 2):
                penalty = 2 * node_penalty(rows.observations) + constant_penalty(fit.error, rows)
                allowance = fit.error * math.expm1(penalty / effective_count(rows)) + floor
                snapped = snap(fit, rows, allowance, most=1 if one_by_one else math.inf)
                if snapped is None:
                    break
                simpler = refit(self.problem.simplify(snapped), rows)
                if not simpler.error < fit.error + 10 * allowance:
                    break
                fits.append(fit := simpler)
        return fits

    @np.errstate(all="ignore")
    def _assessed(self, fits: Iterable[Fit]) -> list[Candidate]:
        dimensions, most = self.problem.dimensions, self.problem.settings.max_size
        return [
            assess(fit, self.rows, self.probes)
            for fit in fits
            if fit.error < math.inf
            and fit.shape.size <= most
            and (not dimensions or dimensions.fit(fit.formula))
        ]
