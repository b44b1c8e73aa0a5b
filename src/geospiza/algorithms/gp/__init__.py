"""Genetic programming (Koza, 1992) as the default runs it, for one objective and for several."""
