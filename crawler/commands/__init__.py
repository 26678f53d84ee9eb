"""Argument parsing and printing only.

Scrapy imports every module here on each call, so a command imports what it needs inside `execute`.
"""

from crawler.command import Command

__all__ = ["Command"]
