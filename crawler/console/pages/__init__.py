"""The console's screens, a file for each."""
