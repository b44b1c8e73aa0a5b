"""The HTML page that reports on a checkpoint."""
