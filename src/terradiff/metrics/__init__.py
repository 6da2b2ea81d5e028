"""Scores of captions and masks, and their uncertainty. Nothing here runs a model."""
