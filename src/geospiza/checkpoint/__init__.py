"""Checkpoints: one SQLite file that records a run, and resumes it."""
