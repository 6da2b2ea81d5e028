"""From each pair's outcome to scores with intervals, as tables and as a gallery."""
