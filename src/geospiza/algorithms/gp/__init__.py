"""Genetic programming (Koza, 1992) as the default runs it."""
