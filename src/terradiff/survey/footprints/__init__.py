"""One image, against a layer of footprints or against nothing."""
