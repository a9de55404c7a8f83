"""Answers about a network: its structure, whether it settles, its attractors, and what lesions do."""
