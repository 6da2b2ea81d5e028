"""What a reviewer decided, on the page or in a GIS, and the result as that leaves it."""
