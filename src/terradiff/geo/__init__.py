"""Places on the ground: grids, projections, outlines and vector files."""
