"""`render`: how a page is read in Chromium."""

from typing import Any

from pydantic import NonNegativeInt

from crawler.config.types import Css, Model


class Render(Model):
    """Read the page in Chromium."""

    wait_for: Css | None = None
    scroll: NonNegativeInt = 0
    """How many times to scroll to the bottom."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {} if value is True else value
