"""From the search's trees to a Pareto front, and the choice of one formula."""
