"""Copies of the project to build from, so that no test writes into the real one."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD_FILES = ("README.md", "pyproject.toml", "requirements.txt", "scrapy.cfg", "setup.py")


def copy_checkout(folder):
    shutil.copytree(ROOT / "crawler", folder / "crawler", ignore=shutil.ignore_patterns("__pycache__"))
    for name in BUILD_FILES:
        shutil.copy(ROOT / name, folder)
    return folder


def package_files(checkout):
    paths = (checkout / "crawler").rglob("*")
    return {path.relative_to(checkout).as_posix() for path in paths if path.is_file() and path.suffix != ".pyc"}


def run(*command, exits=0, **options):
    """Gives what it printed, on both streams."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300, **options)
    assert done.returncode == exits, f"{command} exited with {done.returncode}:\n{done.stdout[-4000:]}"
    return done.stdout


def scrapyd_deploy(project, *args, exits=0):
    return run(sys.executable, "-m", "scrapyd_client.deploy", *args, exits=exits, cwd=project.folder, env=project.env)
