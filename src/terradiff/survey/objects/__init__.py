"""From the network's pixels to whole objects with straight walls."""
