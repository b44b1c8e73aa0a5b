"""Any program as the objective. A worker loads this package without Numba."""
