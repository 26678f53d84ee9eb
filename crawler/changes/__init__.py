"""What a run does to stored items."""
