"""Any raster in, one aligned RGB grid out."""
