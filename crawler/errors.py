"""Errors whose message is written for the user, who sees it without a traceback."""


class InputError(Exception):
    """A wrong call, site file or input file. Commands exit with 2."""


class StoreError(Exception):
    """The store cannot be opened, read or written. Commands exit with 1."""


class PageError(Exception):
    """One page cannot be fetched or read. Its task fails, and the crawl goes on."""


class UnreadableError(ValueError):
    """A text is not of the wanted type, or could mean two things. The message says which, as in "is not a date"."""
