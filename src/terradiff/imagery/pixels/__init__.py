"""From stored values to 8-bit RGB, and which of them show ground."""
