"""Where one date's pixels come from: files, folders, the web, STAC and arrays."""
