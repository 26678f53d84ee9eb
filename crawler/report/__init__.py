"""What people read of runs: the summary and the report."""
