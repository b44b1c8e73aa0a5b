"""Noticing that an objective is noisy, and then keeping an honest estimate of the best."""
