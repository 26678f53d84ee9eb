"""What runs in a process of its own: it needs Scrapy's reactor, or a site's hooks and secrets."""
