"""Calling the objective elsewhere: in worker processes, on an executor or on Dask.

Only `dispatch` imports the rest of the package, so a worker starts without Numba.
"""
