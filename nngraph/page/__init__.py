"""A page on which to explore a network: one file that works offline, or served live beside the engine."""
