"""Numba kernels that interpret a plan. They know stages and blocks, and no kind of network."""
