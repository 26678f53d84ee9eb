"""What a user does on the console's screen for adding a site by clicks."""

from support.browsing import press


def open_for_pointing(tab, url):
    tab.get_by_label("Address").fill(url)
    press(tab, "Open the page")
    return frame_of(tab, "list")


def frame_of(tab, side):
    tab.locator(f"iframe[data-side={side}]").wait_for()
    return tab.frame_locator("iframe")


def settle(tab):
    """Waits until every action has been answered."""
    tab.locator("form[aria-busy=false]").wait_for()


def click(tab, frame, *texts):
    for text in texts:
        frame.get_by_text(text, exact=True).first.click()
    settle(tab)


def do(tab, button):
    press(tab, button)
    settle(tab)


def field_names(tab):
    return [name.input_value() for name in tab.locator(".picks .name").all()]
