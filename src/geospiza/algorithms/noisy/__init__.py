"""Methods for an objective that gives different values for one solution."""
