"""The release number, read by the build and written into results."""

__version__ = "0.4.0"
