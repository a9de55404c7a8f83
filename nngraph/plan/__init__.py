"""Lowers a graph to the flat tables that the engine interprets. Imports no Numba."""
