"""`scrapy serve`: pages and an API over what the commands do. No policy lives here."""
