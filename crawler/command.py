"""The base of all commands. It cannot live among them, where Scrapy would take it for one."""

import argparse
import io
import os
import sys
from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from scrapy.addons import AddonManager
from scrapy.commands import ScrapyCommand
from scrapy.settings import Settings

from crawler.errors import InputError, PageError, StoreError
from crawler.program import as_typed

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from crawler.api import Project
    from crawler.config.catalog import Catalog, SiteFile
    from crawler.config.load import LoadedSite
    from crawler.store import Store


class Command(ScrapyCommand):
    """A command whose errors are messages with exit codes. The first line of its docstring is its help."""

    requires_crawler_process = False
    usage: ClassVar[str] = ""
    arguments: ClassVar[tuple[int, int | None]] = (0, 0)
    """The fewest and most positional arguments."""
    settings: Settings

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> int | None:
        """Does the work, and gives the exit code."""

    def syntax(self) -> str:
        return self.usage

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.usage = as_typed(parser.usage or "")

    def short_desc(self) -> str:
        return (self.__doc__ or "").splitlines()[0]

    def long_desc(self) -> str:
        return as_typed((self.__doc__ or "").replace("\n", ".\n", 1))  # argparse joins its lines

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.logs import printable

        AddonManager.load_pre_crawler_settings(self.settings)  # in another project, our settings come from the add-on
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a scraped character
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            self._check_arguments(args)
            self.exitcode = self.execute(args, opts) or 0
            sys.stdout.flush()
        except (InputError, PageError, StoreError) as error:
            print(as_typed(printable(str(error))), file=sys.stderr)
            self.exitcode = 2 if isinstance(error, InputError) else 1
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            self.exitcode = 130

    def _check_arguments(self, args: list[str]) -> None:
        fewest, most = self.arguments
        usage = f"usage: scrapy {type(self).__module__.rpartition('.')[2]} {self.usage}"
        if unknown := [arg for arg in args if arg.startswith("-")]:
            raise InputError(f"unknown option {unknown[0]}\n{usage}")
        if len(args) < fewest or (most is not None and len(args) > most):
            raise InputError(usage)

    @cached_property
    def project(self) -> "Project":
        from crawler.api import Project

        return Project(settings=self.settings)

    def open_store(self, *, create: bool = False) -> "AbstractContextManager[Store]":
        return self.project.store(create=create)

    def catalog(self) -> "Catalog":
        return self.project.catalog()

    def load_site(
        self, reference: "str | SiteFile", overrides: list[str] | None = None, *, complete: bool = True
    ) -> "LoadedSite":
        return self.project.load(reference, site_arguments(overrides), complete=complete)


def site_arguments(overrides: list[str] | None) -> dict[str, str]:
    """From the `key.path=value` texts of `-a`."""
    pairs = [text.partition("=") for text in overrides or ()]
    if wrong := [key for key, equals, _ in pairs if not equals]:
        raise InputError(f"-a {wrong[0]}: expected key.path=value")
    return {key: value for key, _, value in pairs}
