"""Defaults shared by the command line and the Python API. Importing this costs nothing."""

GSD = 0.5
"""Metres per pixel assumed of an image with no georeference."""

MIN_AREA = 20.0
"""Square metres below which a changed object is dropped."""
