"""The default for a subset: tabu search (Glover, 1989) over swaps, ranked by a surrogate model."""
