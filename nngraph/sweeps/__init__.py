"""Experiments: a spec, varied over a grid and over seeds, with each trial trained and scored."""
