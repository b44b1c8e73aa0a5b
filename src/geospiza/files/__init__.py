"""Users' tables and saved models."""
