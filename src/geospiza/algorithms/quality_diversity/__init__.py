"""Methods that seek the best solution in each cell of a grid of features."""
