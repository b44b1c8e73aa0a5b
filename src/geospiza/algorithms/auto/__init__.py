"""The default algorithm, and the method that it runs on each kind of problem."""
