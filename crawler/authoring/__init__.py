"""Writing and mending site files: try, learn and repair."""
