"""Stored items as JSON Lines, JSON, CSV, XLSX or Parquet."""
