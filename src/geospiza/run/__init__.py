"""The drivers, `Search`, and the one loop with its compiled fast path."""
