"""Numbers, prices and dates, read from text."""
