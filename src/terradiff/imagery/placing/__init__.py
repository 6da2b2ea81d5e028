"""Laying the dates on one grid, and aligning them."""
