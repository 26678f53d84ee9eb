"""Hand-written Scrapy spiders as sites: their responses become tasks, and their items are stored and judged."""
