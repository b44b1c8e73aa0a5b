"""The default for a subset: tabu search over swaps, which a model puts in order of promise."""
