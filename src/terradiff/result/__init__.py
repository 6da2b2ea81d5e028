"""A finished comparison as a value, and what follows from it. Nothing here opens a file."""
