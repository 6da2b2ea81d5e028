"""What is learned, in order: masks, captions and the confidence."""
