"""Any raster in, one aligned RGB grid out: bands, radiometry, warping and registration."""
