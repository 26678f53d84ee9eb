"""The console's Jinja templates."""
