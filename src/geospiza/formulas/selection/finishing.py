"""The float64 side of a search: estimating the noise from its trees, and finishing its front."""

from collections.abc import Sequence
from typing import NamedTuple

from geospiza.core.arrays import Array
from geospiza.core.threads import Team
from geospiza.formulas.expressions.formula import Formula, number
from geospiza.formulas.fitting.initial_formulas import (
    InitialFormulas,
    linear_formulas,
    nonlinear_formulas,
)
from geospiza.formulas.fitting.noise import Noise
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.fitting.weighting import differ_notably, estimate_noise, weighted
from geospiza.formulas.problem import Problem
from geospiza.formulas.selection.pareto_front import Front, Proposals, finish
from geospiza.formulas.selection.poles import Probes
from geospiza.formulas.selection.polishing import Polisher


class SearchResult(NamedTuple):
    """The front, the noise and weighted rows that it was fitted under, and why the search ended."""

    front: Front
    noise: Noise
    polisher: Polisher
    rows: Rows
    message: str = ""


class Finisher(NamedTuple):
    """Polishes formulas on a `sample` of the rows. Trees with waves never saw the `held` ones."""

    problem: Problem
    sample: Rows
    held: Array
    probes: Probes
    team: Team

    def noise_of(self, shapes: Sequence[Formula], noise: Noise, is_first: bool) -> Noise:
        """Estimate the noise from some formulas, which are first roughly fitted under the old."""
        polisher = self._polisher(noise)
        formulas = [fit.formula for shape in shapes if (fit := polisher.draft(shape, steps=2))]
        formulas.append(noise.formula)
        return estimate_noise(self.problem, formulas, self.sample, self.probes, noise, is_first)

    def finish(
        self,
        found: Sequence[Formula],
        noise: Noise,
        starts: InitialFormulas | None = None,
        exact: Sequence[Formula] = (),
    ) -> SearchResult | None:
        """Return the front of what was found and, given `starts`, of the standard models too."""
        problem, polisher = self.problem, self._polisher(noise)
        shapes = Proposals(found if problem.template else [*found, number(problem.rows.constant)])
        if starts:
            given = ([*starts.given, *exact], ()) if problem.template else (exact, starts.given)
            others = nonlinear_formulas(problem, polisher.rows)
            others += [] if problem.template or problem.categories else [noise.formula]
            lines = linear_formulas(problem, polisher.rows)
            shapes = Proposals([*shapes.found, *others], lines, *given)
        rows = weighted(problem, noise, problem.rows, is_final=True)
        front = finish(shapes, polisher, rows, self.held, self.team)
        return front and SearchResult(front, noise, polisher, rows)

    def final_result(
        self,
        found: Sequence[Formula],
        noise: Noise,
        starts: InitialFormulas,
        exact: Sequence[Formula],
    ) -> SearchResult | None:
        """Finish, and again if the pick shows other noise than the unpolished formulas did."""
        if (result := self.finish(found, noise, starts, exact)) is None:
            return None
        chosen = result.front.pick.candidate.fit.formula
        final = estimate_noise(self.problem, [chosen], self.sample, self.probes, noise)
        rows = self._polisher(final).rows
        if differ_notably(result.polisher.rows, rows) or final.is_relative != noise.is_relative:
            return self.finish(found, final, starts, exact) or result
        return result

    def _polisher(self, noise: Noise) -> Polisher:
        rows = weighted(self.problem, noise, self.sample, is_final=True)
        return Polisher(self.problem, rows, self.probes)
