"""Checking a result: the page on which decisions are made, and their exports."""
