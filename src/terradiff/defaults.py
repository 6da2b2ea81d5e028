"""Defaults shared by the command line and the Python API. Importing this costs nothing."""

GSD = 0.5
"""Metres per pixel by which fill is sought in an image that is read without being placed."""

MIN_AREA = 20.0
"""Square metres below which a changed object is dropped."""

PERMIT_LEAD = 12
"""Months before the first image in which a permit still counts."""

MOST_SHEETS = 200
"""Field sheets in one page."""

PLOTS, MOST_PLOTS = 200, 2000
"""The usual size of the sample of ``assess``, and the greatest."""
