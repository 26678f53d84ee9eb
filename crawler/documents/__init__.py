"""A body becomes a tree or data. No I/O."""
