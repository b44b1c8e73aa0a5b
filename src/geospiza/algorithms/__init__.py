"""Algorithms: frozen settings, and the state that each starts on a space."""
