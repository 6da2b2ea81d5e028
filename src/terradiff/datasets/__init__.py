"""Pairs of images with their masks and captions, in the layouts that people have."""
