"""What a user does in the console, in a Playwright tab."""

from dataclasses import dataclass

from support.console import Served
from support.web import BOOKS, WebSite


def sign_in(tab, console, path="/"):
    tab.goto(f"{console.url}{path}{'&' if '?' in path else '?'}token={console.token}")


def control(tab, name):
    return tab.get_by_role("button", name=name, exact=True).or_(tab.get_by_role("link", name=name, exact=True))


def press(tab, name):
    control(tab, name).first.click()


def see(tab, selector, text):
    tab.locator(selector).filter(has_text=text).first.wait_for()


def refresh(tab):
    """Has the page bring its live parts up to date now, as when its tab comes to the front."""
    tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


@dataclass
class Shop:
    """One test's own site, in a console that other tests use too."""

    console: Served
    web: WebSite
    tab: object
    name: str

    @property
    def file(self):
        return self.console.project.folder / f"sites/{self.name}.yaml"

    def write(self, text=BOOKS):
        return self.console.project.site(text.replace("URL", self.web.url), self.name, retries=0)

    def edit(self, old, new):
        self.file.write_text(self.file.read_text().replace(old, new))

    def run(self):
        return self.console.run(self.name)

    def open(self, path=""):
        sign_in(self.tab, self.console, f"/sites/{self.name}{path}")

    def stored(self):
        return self.console.project.stored(self.name)

    def values(self, field):
        return [item.values.get(field) for item in self.stored()]
