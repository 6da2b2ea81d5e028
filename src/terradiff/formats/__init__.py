"""A result's files and its folder, each format with its reader and its writer."""
