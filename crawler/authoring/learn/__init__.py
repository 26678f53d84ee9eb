"""`scrapy learn`: drafts a site file."""
