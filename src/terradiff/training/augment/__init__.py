"""Varying examples, and making changes in them."""
