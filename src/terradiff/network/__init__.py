"""Mask Approximation Net in torch. docs/paper.md maps each equation to its code."""
