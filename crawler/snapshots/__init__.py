"""Kept pages: keeping, pruning, reading again and exporting them."""
