"""The spider of site files, and what stores the items of any other."""
