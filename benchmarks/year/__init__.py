"""A seeded year of daily runs over made-up sites, with good days and bad. See `__main__`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))  # for the in-process crawler of the tests
