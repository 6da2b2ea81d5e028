"""Imagery that is served as tiles: XYZ, WMTS and WMS."""
