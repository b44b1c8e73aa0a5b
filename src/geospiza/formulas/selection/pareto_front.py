"""The Pareto front of finished formulas, from small to accurate, and the pick among them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.threads import Team
from geospiza.formulas.expressions.formula import WAVES, Formula
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.selection.description_length import (
    Candidate,
    non_dominated,
    pick,
    rounding_floor,
    wins_on_holdout,
    with_linear_penalty,
)
from geospiza.formulas.selection.polishing import Polisher

# On fewer, NumPy's calls are so short that threads only fight over the GIL.
_LEAST_ROWS_FOR_THREADS = 4000
# A wave's rival is the pick among formulas of up to so many more nodes.
_RIVAL_HANDICAP = 4
_GUESS_DISCOUNT = 0.5


class Proposals(NamedTuple):
    """Formulas to polish, by where they came from."""

    found: Sequence[Formula]
    lines: Sequence[Formula] = ()
    trusted: Sequence[Formula] = ()  # Their waves need no test: they are a template's, or exact.
    guesses: Sequence[Formula] = ()


class FrontEntry(NamedTuple):
    """A candidate, its printed form, and that form's error on all the rows."""

    candidate: Candidate
    formula: Formula
    error: float


class Front(NamedTuple):
    """Formulas that no smaller one matches, and the position of the pick."""

    entries: list[FrontEntry]
    picked: int

    @property
    def pick(self) -> FrontEntry:
        """The chosen formula."""
        return self.entries[self.picked]


@np.errstate(all="ignore")
def finish(
    shapes: Proposals, polisher: Polisher, rows: Rows, held: Array, team: Team
) -> Front | None:
    """Polish formulas on a sample of the `rows`, pick one, and score the front on all.

    The search kept the `held` rows from every tree with a wave. Returns None if nothing is finite.
    """
    sample = polisher.rows
    team = team if len(sample.target) >= _LEAST_ROWS_FOR_THREADS else Team(1)
    found, lines, trusted, guesses = (
        [one for some in team.map(polisher.polish, list(dict.fromkeys(group))) for one in some]
        for group in shapes
    )
    # A shape that was given before the data were seen costs less to describe.
    trusted += [one._replace(penalty=_GUESS_DISCOUNT * one.penalty) for one in guesses]
    lines = [with_linear_penalty(one, sample, len(polisher.problem.varying)) for one in lines]
    template = polisher.problem.template
    given = template.formula.count_of(*WAVES) if template else 0
    plain = [one for one in found if one.fit.shape.count_of(*WAVES) <= given] + lines + trusted
    pool = list(plain)
    for wave in [one for one in found if one.fit.shape.count_of(*WAVES) > given]:
        rivals = [
            one for one in plain if one.fit.shape.size <= wave.fit.shape.size + _RIVAL_HANDICAP
        ]
        rival = min(rivals, key=lambda one: one.length, default=None)
        is_exact = wave.fit.error <= rounding_floor(sample)
        if (
            rival is None
            or is_exact
            or (
                wave.fit.error < rival.fit.error
                and wins_on_holdout(
                    wave.fit.formula, rival.fit.formula, sample, held[sample.places]
                )
            )
        ):
            pool.append(wave)
    pool += polisher.rewrite(pool)

    while pool:
        best = pick(pool, sample, lines)
        chosen = polisher.in_usual_form(best)
        entries = _scored(_pareto(pool, chosen, rounding_floor(sample)), polisher, rows, team)
        if any(entry.candidate is chosen for entry in entries):
            return _around(entries, chosen, rounding_floor(rows))
        # It fails on a row outside the sample.
        pool, lines = ([one for one in some if one is not best] for some in (pool, lines))
    return None


def _pareto(pool: Sequence[Candidate], chosen: Candidate, floor: float) -> list[Candidate]:
    """Return the pick, and of each size the best description, if it beats all smaller ones."""
    by_size = {one.fit.shape.size: one for one in sorted(pool, key=lambda one: -one.length)}
    ordered = [by_size[size] for size in sorted(by_size)]
    kept = [ordered[at] for at in non_dominated([one.fit.error for one in ordered], floor)]
    return [chosen, *(one for one in kept if one is not chosen)]


def _scored(
    candidates: list[Candidate], polisher: Polisher, rows: Rows, team: Team
) -> list[FrontEntry]:
    formulas = [polisher.printed(candidate) for candidate in candidates]
    share = -(-len(formulas) // team.size)
    groups = [formulas[start : start + share] for start in range(0, len(formulas), share)]
    errors = np.concatenate(team.map(rows.errors, groups)).tolist()
    return [
        entry
        for entry in map(FrontEntry, candidates, formulas, errors)
        if math.isfinite(entry.error)
    ]


def _around(entries: list[FrontEntry], chosen: Candidate, floor: float) -> Front:
    """Return a front on which errors fall with size, and which has the pick on it."""
    own = next(entry for entry in entries if entry.candidate is chosen)
    entries.sort(key=lambda entry: (entry.formula.size, entry.error))
    size, error = own.formula.size, max(own.error, floor)
    smaller = [entry for entry in entries if entry.formula.size < size and entry.error > error]
    larger = [own, *(entry for entry in entries if entry.formula.size > size)]
    smaller, larger = (
        [some[at] for at in non_dominated([entry.error for entry in some], floor)]
        for some in (smaller, larger)
    )
    return Front(smaller + larger, len(smaller))
