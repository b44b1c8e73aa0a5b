"""Pictures. Each takes arrays, and knows no result type."""
