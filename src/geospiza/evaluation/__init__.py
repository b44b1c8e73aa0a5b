"""Getting solutions their values: batches, constraints, the cache, evaluators and workers."""
