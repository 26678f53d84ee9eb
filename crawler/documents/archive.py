"""The files of a zip archive. They are read in memory, so their names never become paths."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from crawler.errors import PageError

MAX_MEMBERS = 10_000
MAX_SIZES_IN_ALL = 10
"""The members that are read may together unpack to so many times `max_size`."""
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""zipfile unpacks the others without a bound, whatever size a member states."""
_ENCRYPTED = 1


def read_members(body: bytes, patterns: Sequence[str], max_size: int) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each file that matches, one at a time. All limits are checked before the first."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            files = [member for member in archive.infolist() if _is_file(member)]
            wanted = [member for member in files if _matches(member.filename, patterns)]
            if not wanted:
                names = ", ".join(member.filename for member in files[:5]) or "nothing"
                raise PageError(f"no file of the archive matches `members`; it holds {names[:300]}")
            _check_limits(wanted, max_size)
            for member in wanted:
                with archive.open(member) as file:
                    yield member.filename, file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise PageError(f"it is no zip archive, or is damaged or cut short ({error})") from None


def _is_file(member: zipfile.ZipInfo) -> bool:
    """macOS adds a twin of each file, for its attributes."""
    return not member.filename.endswith("/") and not member.filename.rpartition("/")[2].startswith("._")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """In any letter case, and in any folder."""
    path = "/" + name.lower().replace("\\", "/")
    return any(fnmatchcase(path, f"*/{pattern.lower()}") for pattern in patterns)


def _check_limits(members: list[zipfile.ZipInfo], max_size: int) -> None:
    if len(members) > MAX_MEMBERS:
        raise PageError(f"more than the limit of {MAX_MEMBERS:,} files of the archive match `members`")
    for member in members:
        if member.file_size > max_size:
            raise PageError(f"{member.filename} unpacks to more than http.max_size ({max_size:,} bytes)")
        if member.flag_bits & _ENCRYPTED:
            raise PageError(f"{member.filename} is locked with a password")
        if member.compress_type not in _METHODS:
            raise PageError(f"{member.filename} is packed by a method other than deflate")
    if sum(member.file_size for member in members) > MAX_SIZES_IN_ALL * max_size:
        raise PageError(f"the archive's members unpack to more than {MAX_SIZES_IN_ALL} times http.max_size")
