"""Crawls that the console starts, on this machine or on Scrapyd, and their logs."""
