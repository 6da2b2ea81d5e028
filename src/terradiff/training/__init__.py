"""Training a model: masks first, then captions over what sampling yields."""
