"""Sitewright: sites described in YAML, crawled by Scrapy, kept in a database."""
