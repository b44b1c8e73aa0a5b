"""The tasks that classifier systems learn."""
