"""Download handlers, which only move bytes."""
