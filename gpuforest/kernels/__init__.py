"""Compiled loops: shared `rules`, run by `cpu` (Numba) and `cuda` (CuPy)."""
