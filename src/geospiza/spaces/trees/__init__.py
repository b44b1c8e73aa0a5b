"""The parts of the `Program` space."""
