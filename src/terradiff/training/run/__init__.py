"""A run: its plan, its folder, and the loop that fills it."""
