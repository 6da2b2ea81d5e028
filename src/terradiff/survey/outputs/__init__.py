"""The files of a result: rasters, vector layers and pictures."""
