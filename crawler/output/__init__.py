"""Exports, the report and alerts."""
