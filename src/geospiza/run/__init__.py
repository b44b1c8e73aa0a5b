"""Running a search: the loop, evaluation, stopping and results."""
