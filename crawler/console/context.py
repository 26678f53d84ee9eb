"""What all of the console's requests share."""

from contextlib import ExitStack
from pathlib import Path

from scrapy.settings import Settings

from crawler.console.board import Board
from crawler.console.jobs.dispatcher import Dispatcher
from crawler.console.project import ServedProject
from crawler.console.workers.process import Workers
from crawler.export.whole_files import explaining_write_errors


class Console:
    def __init__(self, settings: Settings, uses_scrapyd: bool = False) -> None:
        self.settings = settings
        self.folder = Path(settings.get("CRAWLER_CONSOLE", "data/console")).expanduser()
        self._closing = ExitStack()
        self.project = self._closing.enter_context(ServedProject(settings))
        self.store = self.project.store
        with explaining_write_errors(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.jobs = Dispatcher(self.project, self.folder / "jobs", uses_scrapyd)
        self.board = Board(self.project)
        self.workers = Workers(settings, self.jobs.pace_folder)

    def close(self) -> None:
        self.workers.close()
        self.jobs.close()
        self._closing.close()
