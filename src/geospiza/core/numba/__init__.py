"""Every use of Numba's internals. Check each module here before allowing a newer Numba."""
