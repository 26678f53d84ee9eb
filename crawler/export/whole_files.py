"""Files that appear whole or not at all."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Self

from crawler.errors import InputError


@contextmanager
def explaining_write_errors(path: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from None


def remove_drafts(path: str) -> None:
    """Removes what killed processes left of this file. For one who knows that nobody is writing it."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(f"{_draft_prefix(target)}*.part"):
        draft.unlink(missing_ok=True)


def _draft_prefix(target: Path) -> str:
    return f".{zlib.crc32(os.fsencode(target.name)):08x}-"


class WholeFiles:
    """Writes files under other names, and gives them their own once all of them are whole."""

    def __init__(self) -> None:
        self._drafts: list[tuple[Path, Path]] = []

    @contextmanager
    def open(self, path: str | Path) -> Iterator[IO[bytes]]:
        with explaining_write_errors(path):
            target = Path(os.path.expanduser(path))
            if target.exists() and not target.is_file():  # a pipe or device must not be replaced
                with target.open("wb") as file:
                    yield file
                return
            target = Path(os.path.realpath(target))
            if not target.parent.exists():
                target.parent.mkdir(parents=True)
            draft = target.with_name(f"{_draft_prefix(target)}{os.urandom(6).hex()}.part")
            with draft.open("xb") as file:
                self._drafts.append((draft, target))
                if target.exists():
                    shutil.copymode(target, draft)
                yield file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            for draft, target in () if failure else self._drafts:
                with explaining_write_errors(target):
                    draft.replace(target)
        finally:
            for draft, _ in self._drafts:
                draft.unlink(missing_ok=True)
