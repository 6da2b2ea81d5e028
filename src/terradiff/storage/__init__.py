"""Keeping work on disk: atomic writes, owning a folder, versioned documents and the journal."""
