"""The members of the default method for reals. All work in the cube from -1 to 1."""
