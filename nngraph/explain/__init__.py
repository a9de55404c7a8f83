"""The engine's arithmetic, written out as on paper. `worksheet.explain` is the way in."""
