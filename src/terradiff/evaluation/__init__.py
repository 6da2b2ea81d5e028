"""Predicting a split, and reports, tables and galleries of how well it went."""
