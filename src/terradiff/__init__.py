"""Map and describe what changed between two aerial images of one place."""
