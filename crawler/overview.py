"""What `sitewright` says of itself: its version, and its commands."""

import inspect
from importlib.metadata import version

from scrapy.utils.misc import walk_modules_iter

from crawler.command import Command
from crawler.program import program_name

_FROM_SCRAPY = "fetch, parse, settings and shell"


def own_commands() -> dict[str, Command]:
    return {
        module.__name__.rpartition(".")[2]: kind()
        for module in walk_modules_iter("crawler.commands")
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if issubclass(kind, Command) and kind.__module__ == module.__name__
    }


def version_line() -> str:
    return f"Sitewright {version('sitewright')} (Scrapy {version('scrapy')})"


def overview() -> str:
    program = program_name()
    lines = [version_line(), "", f"Usage: {program} COMMAND [options]", "", "Commands:"]
    lines += [f"  {name:<10} {command.short_desc()}" for name, command in own_commands().items()]
    lines += ["", f"Scrapy's own commands work too, such as {_FROM_SCRAPY}."]
    lines += [f"For a command's options, run: {program} COMMAND -h"]
    return "\n".join(lines)
