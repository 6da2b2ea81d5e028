"""A result to look at: pictures, the report and field sheets."""
