"""A search's counters, and the limits that apply to them."""

from dataclasses import dataclass

from geospiza.run.limits import Limits


@dataclass
class Counts:
    """How far a search has come.

    Attributes
    ----------
    nfev, nit
        The calls that have been settled, and the generations that are whole.
    improved_nfev, improved_nit
        The same, when the result last improved.
    numbered, lowest_number
        The highest and the lowest number that an evaluation has. Free ones have numbers below 1.
    """

    nfev: int = 0
    nit: int = 0
    improved_nfev: int = 0
    improved_nit: int = 0
    numbered: int = 0
    lowest_number: int = 1

    def raise_to(self, nfev: int, nit: int, numbered: int) -> None:
        """Count the evaluations and generations of which a checkpoint holds no rows."""
        self.improved_nfev += max(0, nfev - self.nfev)
        self.nfev, self.nit = max(self.nfev, nfev), max(self.nit, nit)
        self.numbered = max(self.numbered, numbered, self.nfev)

    def add_generations(self, generations: int, rows: int, improved: int) -> None:
        """Count whole generations. `improved` is the last that did, from 1, or else 0."""
        if improved:
            self.improved_nfev, self.improved_nit = self.nfev + improved * rows, self.nit + improved
        self.nfev += generations * rows
        self.numbered += generations * rows
        self.nit += generations

    def generations_left(self, limits: Limits, rows: int) -> float:
        """Return how many generations of so many evaluations fit before a limit could be met."""
        evals = min(limits.evals, self.improved_nfev + limits.stall) - self.nfev
        generations = min(limits.generations, self.improved_nit + limits.patience) - self.nit
        return min(evals / rows, generations)

    def limit_met(self, limits: Limits) -> str | None:
        """Return the message of a limit on generations or on stalling, if one has been met."""
        if self.nit >= limits.generations:
            return "Reached max_generations."
        if self.nit - self.improved_nit >= limits.patience:
            return f"No improvement in {limits.patience} generations (patience)."
        if self.nfev - self.improved_nfev >= limits.stall:
            return f"Converged: no improvement in {limits.stall:,} evaluations."
        return None
