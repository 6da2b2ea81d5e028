"""All that is computed before any noise is drawn."""
