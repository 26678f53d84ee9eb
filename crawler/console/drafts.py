"""Keeps the site file of each draft that is being clicked together, so that a restart does not lose it."""

import re
import time
from contextlib import suppress
from pathlib import Path

_KEPT_SECONDS = 7 * 24 * 3600


class Drafts:
    def __init__(self, console_folder: Path) -> None:
        self._folder = console_folder / "drafts"

    def put(self, key: str, masked_text: str) -> None:
        with suppress(OSError):  # a full disk must not end the draft itself
            self._folder.mkdir(exist_ok=True)
            (self._folder / key).write_text(masked_text, encoding="utf-8")

    def get(self, key: str) -> str:
        """Empty where there is none."""
        file = self._folder / key
        return file.read_text(encoding="utf-8") if re.fullmatch(r"\w+", key) and file.is_file() else ""

    def remove(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def remove_old(self) -> None:
        for file in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()
