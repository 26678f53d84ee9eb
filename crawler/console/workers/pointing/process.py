"""Answers the screen's actions, until it has been left alone for long."""

import asyncio
from multiprocessing.connection import Connection

from scrapy.settings import Settings

from crawler.config.catalog import SiteFile
from crawler.config.credentials import in_text
from crawler.config.load import load_site
from crawler.console.workers.pointing.messages import Action
from crawler.console.workers.pointing.pages import Pages
from crawler.console.workers.pointing.screen import screen_of
from crawler.console.workers.pointing.session import Session
from crawler.errors import InputError, PageError
from crawler.runs.site_files import catalog_of
from crawler.secrets import SECRETS
from crawler.spiders.probe import Fetch, run_probe
from crawler.supervisor.calls import reply, reply_with_error

IDLE_SECONDS = 3600


def main(settings: Settings, connection: Connection, file: SiteFile, overrides: dict[str, str]) -> None:
    loaded = load_site(file, catalog_of(settings), overrides)
    url = str(loaded.site.start[0].url)
    for credential in in_text(url):
        SECRETS.add(credential.name, credential.value, f"{credential.name}=", may_be_a_word=not credential.is_sure)

    async def serve(fetch: Fetch) -> None:
        pages = Pages(fetch)
        await pages.open(url)
        session = Session(pages, loaded.document.value)
        reply(connection, screen_of(session))
        while await asyncio.to_thread(connection.poll, IDLE_SECONDS):
            action: Action = connection.recv()
            try:
                if action.kind == "source":
                    reply(connection, pages.source(action.side))
                else:
                    await session.do(action)
                    reply(connection, screen_of(session))
            except (InputError, PageError) as error:
                reply_with_error(connection, InputError(SECRETS.hide(str(error))))
            except Exception as error:
                reply_with_error(connection, error)

    run_probe(settings, loaded, serve)
