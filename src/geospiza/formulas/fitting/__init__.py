"""Statistics in float64: losses, least squares, the noise model and the standard models."""
