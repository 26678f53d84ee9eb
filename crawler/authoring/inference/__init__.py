"""Finds selectors for known values. `learn` and `repair` share it."""
