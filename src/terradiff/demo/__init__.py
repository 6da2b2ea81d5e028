"""A drawn sample pair, so that terradiff can be tried with no data at hand."""
