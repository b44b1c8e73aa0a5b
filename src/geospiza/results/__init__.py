"""What a run found: the best, the front, and the history of the search."""
