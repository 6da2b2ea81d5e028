"""Results for people to read and to check: the report, the review page, and its exports."""
