"""Symbolic regression: formulas found in tables. `gs.SymbolicRegressor` is the way in."""
