"""The thin Scrapy wiring."""
