"""A scraped page becomes one document that runs nothing and asks for nothing."""
