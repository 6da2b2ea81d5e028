"""From a trained network to a model that a plain install runs."""
