"""Bayesian optimisation: Gaussian processes choose each solution that is evaluated."""
