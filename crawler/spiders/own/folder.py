"""Imports the spiders in `spiders/` inside the sites folder."""

import os
import pkgutil
import sys
import traceback
from dataclasses import dataclass, field
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.resources.abc import Traversable
from importlib.util import module_from_spec
from zlib import crc32

from scrapy import Spider
from scrapy.utils.spider import iter_spider_classes

_PACKAGE = "sitewright_spiders_"


@dataclass
class FolderSpiders:
    classes: dict[str, type[Spider]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    """By name, why a spider cannot be run. A file that does not import is named for itself, and stops no other."""


def spiders_in(sites_folder: Traversable) -> FolderSpiders:
    found = FolderSpiders()
    folder = sites_folder / "spiders"
    if folder.is_dir():
        path = os.path.abspath(str(folder))  # in a zipped egg too, which Python imports from
        # As a package, so that they can import each other: `from .base import ShopSpider`.
        spec = ModuleSpec(f"{_PACKAGE}{crc32(os.fsencode(path)):x}", None, is_package=True)
        spec.submodule_search_locations = [path]
        sys.modules.setdefault(spec.name, module_from_spec(spec))
        _import_all(spec.name, path, found)
    return found


def forget_imports() -> None:
    """So that a process that lives long reads the files as they are now."""
    for name in list(sys.modules):
        if name.startswith(_PACKAGE) and "." in name:
            sys.modules.pop(name, None)
    invalidate_caches()


def spiders_left_out(sites_folder: Traversable) -> FolderSpiders:
    """Imports nothing, and names each file as one that cannot be run."""
    folder = os.path.abspath(str(sites_folder / "spiders"))
    error = f"{folder}: importing one of these files hangs or crashes"
    return FolderSpiders(errors={entry.name: error for entry in pkgutil.iter_modules([folder])})


def _import_all(package: str, folder: str, found: FolderSpiders) -> None:
    for entry in pkgutil.iter_modules([folder]):
        try:
            module = import_module(f"{package}.{entry.name}")
        except (Exception, SystemExit) as error:
            found.errors[entry.name] = _explain(error, folder)
            continue
        for spider in iter_spider_classes(module):
            if (other := found.classes.setdefault(spider.name, spider)) is not spider:
                twin = sys.modules[other.__module__].__file__
                found.errors[spider.name] = f"{module.__file__}: {twin} also has a spider '{spider.name}'; rename one"
        if entry.ispkg:
            _import_all(module.__name__, os.path.join(folder, entry.name), found)


def _explain(error: BaseException, folder: str) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{frame.filename}:{frame.lineno}" for frame in frames if frame.filename.startswith(folder)]
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
    return f"{places[-1] if places else folder}: {type(error).__name__}: {error}"
