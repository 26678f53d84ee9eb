"""The console's styles and scripts."""
