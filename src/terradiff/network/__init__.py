"""Mask Approximation Net in torch. docs/architecture.md maps each equation to its code."""
