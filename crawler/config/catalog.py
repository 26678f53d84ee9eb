"""Finds site files by name: in the sites folder, then in the store, then among the bundled ones."""

import posixpath
import secrets
import sys
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from types import ModuleType

from w3lib.encoding import read_bom

from crawler.errors import InputError

ENDINGS = (".yaml", ".yml")
MAX_SITE_FILE_BYTES = 2 * 1024**2
DEFAULT_FOLDER = "sites"
_HOOKS_MODULE = "sitewright_hooks"
DEPLOYED_SITES = "deployed_sites"
"""The package folder into which setup.py copies the user's sites folder for a Scrapyd egg. It replaces the default."""


class NotImportedError(InputError):
    """A site needs hooks.py, which this process keeps clear of."""


@dataclass(frozen=True)
class SiteFile:
    name: str
    label: str
    """What messages call it."""
    text: str
    folder: Traversable | None = None
    """What its relative paths start from. A file in the store has none."""


def path_from(folder: Traversable, relative: str) -> Traversable:
    """In a zipped egg there is no file system to resolve `.` and `..`."""
    path = folder.joinpath(relative)
    return zipfile.Path(path.root, posixpath.normpath(path.at)) if isinstance(path, zipfile.Path) else path


def read_site_file(path: Traversable, folder: Traversable) -> SiteFile:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SITE_FILE_BYTES + 1)
        if len(data) > MAX_SITE_FILE_BYTES:
            raise InputError(f"{path}:1: a site file may have 2 MB at most; list many URLs with start: {{file: PATH}}")
        encoding, bom = read_bom(data)
        text = data[len(bom or b"") :].decode(encoding or "utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    return SiteFile(Path(path.name).stem, str(path), text, folder)


class Catalog:
    def __init__(
        self,
        folder: str | Path,
        stored: Callable[[], Mapping[str, str]] = dict,
        *,
        with_site_files: bool = True,
        with_hooks: bool = True,
        token_key: Callable[[], str] = secrets.token_urlsafe,
    ) -> None:
        """`stored` gives the texts of the site files in the store. It is called only where they matter.

        So is `token_key`, which gives the store's key for `SiteSecrets.seal_tokens`.
        """
        self.token_key = token_key
        deployed = files("crawler") / DEPLOYED_SITES
        self.is_deployed = folder == DEFAULT_FOLDER and deployed.is_dir()
        self.folder: Traversable = deployed if self.is_deployed else Path(folder)
        self._bundled = files("crawler") / "sites"
        self._read_stored = stored
        self._with_hooks = with_hooks
        self._own_folders = [self.folder] if with_site_files else []

    def names(self) -> list[str]:
        names = {*_files_in(self.folder), *self._stored, *_files_in(self._bundled)}
        return sorted(name for name in names if not name.startswith("_"))

    def is_bundled(self, name: str) -> bool:
        """Without reading the file, which may be broken."""
        return name in _files_in(self._bundled) and name not in (*_files_in(self.folder), *self._stored)

    def find(self, reference: str, beside: SiteFile | None = None) -> SiteFile:
        """A site by name or path. For `extends`, `beside` is the file that asks, which never finds itself."""
        near = beside.folder if beside else None
        if reference.lower().endswith(ENDINGS) or "/" in reference:
            path = path_from(near, reference) if near else Path(reference)
            if path.is_file():
                return read_site_file(path, getattr(path, "parent", self.folder))
            if "/" in reference and near is not None:
                raise InputError(f"there is no file {path}")
        name = (
            Path(reference).stem
            if reference.lower().endswith(ENDINGS) and (beside or "/" not in reference)
            else reference
        )
        for folder in (*([near] if near else []), *self._own_folders, None, self._bundled):
            found = self._find_in(folder, name)
            if found and not (beside and _same_file(found, beside)):
                return found
        from crawler.config.types import suggestion

        raise InputError(
            f"there is no site '{reference}' in {self.folder} or the store; {suggestion(name, self.names())}"
        )

    def _find_in(self, folder: Traversable | None, name: str) -> SiteFile | None:
        if folder is None:
            return SiteFile(name, f"store:{name}", self._stored[name]) if name in self._stored else None
        paths = [path for ending in ENDINGS if (path := folder / (name + ending)).is_file()]
        if len(paths) > 1:
            raise InputError(f"{paths[0]}:1: {paths[1]} has the same name; remove one")
        return read_site_file(paths[0], folder) if paths else None

    @cached_property
    def _stored(self) -> Mapping[str, str]:
        return self._read_stored()

    @cached_property
    def hooks(self) -> dict[str, Callable[..., object]]:
        """The functions that hooks.py in the sites folder defines."""
        path = self.folder / "hooks.py"
        if not path.is_file():
            return {}
        if not self._with_hooks:
            raise NotImportedError(f"{path}: importing it hangs or crashes")
        module = sys.modules[_HOOKS_MODULE] = ModuleType(_HOOKS_MODULE)  # dataclasses look their module up
        module.__file__ = str(path)
        try:
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
        except (Exception, SystemExit) as error:
            frame = error.__traceback__.tb_next if error.__traceback__ else None
            line = frame.tb_lineno if frame else getattr(error, "lineno", 1)
            raise InputError(f"{path}:{line}: {type(error).__name__}: {error}") from None
        return {
            name: value
            for name, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == _HOOKS_MODULE and not name.startswith("_")
        }


def _files_in(folder: Traversable) -> list[str]:
    entries = folder.iterdir() if folder.is_dir() else ()
    return [entry.name.rpartition(".")[0] for entry in entries if entry.name.endswith(ENDINGS) and entry.name[0] != "."]


def _same_file(one: SiteFile, other: SiteFile) -> bool:
    return one.name == other.name and one.text == other.text
