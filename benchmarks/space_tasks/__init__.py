"""The tasks of `spaces.py`. Each makes a new instance from a random generator."""
