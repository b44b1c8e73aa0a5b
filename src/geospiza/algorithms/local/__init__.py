"""Local searches: L-BFGS and its multistart, Brent-STEP, and coordinate search on integers."""
