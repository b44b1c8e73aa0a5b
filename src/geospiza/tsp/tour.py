"""What the solver found."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.extras import needs_extra
from geospiza.files.endings import TABLE_SUFFIXES, check_ending
from geospiza.tsp.problem import Problem
from geospiza.tsp.tour_file import write_tour

TOUR_SUFFIXES = (*TABLE_SUFFIXES, ".tour")

_VISIT, _LEG = "visit order", "distance to next"


@dataclasses.dataclass(frozen=True, eq=False)
class Tour:
    """A route through every city.

    Attributes
    ----------
    order
        Each city once, counting from 0. A closed tour begins at `start`, or else at city 0.
    length
        Its length, with the way back unless it is an open path.
    message
        Why the search stopped.
    seed
        The seed that repeats the search.
    """

    order: Indices
    length: float
    open_path: bool
    message: str
    seed: int
    problem: Problem = dataclasses.field(repr=False)

    @property
    def names(self) -> list[str] | None:
        """The cities' names in the order of the tour, if they have names."""
        names = self.problem.names
        return None if names is None else [names[city] for city in self.order]

    @property
    def legs(self) -> Floats:
        """The distance from each city of the tour to the next. An open path's last is 0."""
        return self.problem.legs(self.order, open_path=self.open_path)

    def to_frame(self) -> Any:
        """Return a DataFrame of the visits in order, with every column of the table read."""
        with needs_extra("learn"):
            import pandas as pd

        if self.problem.table is None:
            frame = pd.DataFrame({"city": self.names or self.order})
        else:
            # These columns are there if the table is itself an earlier route.
            frame = self.problem.table.iloc[self.order].drop(
                columns=[_VISIT, _LEG], errors="ignore"
            )
        frame.insert(0, _VISIT, np.arange(1, len(frame) + 1))
        frame[_LEG] = self.legs
        return frame.set_axis(pd.Index(self.order))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save a table if the name ends in .csv, .tsv or .xlsx, or a TSPLIB tour if in .tour."""
        check_ending(path, TOUR_SUFFIXES)
        if Path(path).suffix.lower() in TABLE_SUFFIXES:
            from geospiza.files.tables import write_table

            write_table(self.to_frame(), path)
        else:
            write_tour(path, self.order, comment=f"Length {self.length:.15g}")

    def plot(self, ax: Any = None) -> Any:
        """Draw the tour, on new Matplotlib axes unless given some, and return the axes."""
        from geospiza.plot.tour import plot_tour

        problem = self.problem
        if problem.points is None:
            raise ValueError("cannot draw the tour: the problem has distances but no coordinates")
        degrees = problem.in_degrees
        title = f"{len(problem):,} cities, length {self.length:,.8g}" + " km" * degrees
        return plot_tour(
            problem.points[self.order],
            closed=not self.open_path,
            names=self.names,
            degrees=degrees,
            title=f"{problem.name}: {title}" if problem.name else title,
            ax=ax,
        )
