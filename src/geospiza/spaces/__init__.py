"""Spaces say what may be tried: each validates, samples and decodes its own genes."""
