"""Reading a dataset's masks, footprints and captions."""
