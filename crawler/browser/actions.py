"""What a visitor does in a tab: steps, scrolling, and pressing a button for more."""

from contextlib import suppress

from playwright.async_api import Error, Locator
from playwright.async_api import TimeoutError as NotInTime

from crawler.browser.view import View
from crawler.config.render import RenderStep
from crawler.downloader.errors import TransientError
from crawler.errors import PageError

MOST_PRESSES = 2000
_ACTION_MILLISECONDS = 2000
_SECONDS_FOR_NEW_ROWS = 3
_SECONDS_FOR_BUTTON = 1
_DISABLED = "[disabled], [aria-disabled=true], .disabled"
_OWN_BUTTON = """input => {
    if (input.form) return [...input.form.elements].find(one => one.type === "submit");
    for (let box = input.parentElement; box; box = box.parentElement) {
        const buttons = [...box.querySelectorAll("button, [type=submit], [role=button]")];
        const isAfter = one => input.compareDocumentPosition(one) & Node.DOCUMENT_POSITION_FOLLOWING;
        const button = buttons.find(one => isAfter(one) && /\\p{L}/u.test(one.innerText || one.value || "")
            && !/^(show|hide)|forgot/i.test(one.innerText.trim()));
        if (button) return button;
    }
}"""
_SET_CONTROL = """(control, text) => {
    if (control.type !== "checkbox" && control.type !== "radio") return control.localName;
    const inputs = [...control.getRootNode().querySelectorAll("input")];
    const same = inputs.filter(one => one.name && one.name === control.name);
    const box = same.find(one => one.value === text) ?? control;
    if (box.checked === ["", "false", "off", "no"].includes(text) && !(box.value === text && box.checked)) box.click();
}"""


class MissingElementError(PageError):
    pass


class Actions:
    def __init__(self, view: View) -> None:
        self._view, self._traffic = view, view.traffic

    async def take(self, step: RenderStep) -> None:
        """Any step but `wait_for`."""
        for css, text in (step.fill or step.select or {}).items():
            await self._set(css, text, "fill" if step.fill else "select")
        if step.click:
            await self._click(await self._wait_for(self._visible(step.click), "click", step.click))
        if step.submit:
            await self._submit(await self._wait_for(self._matches(step.submit), "submit", step.submit))
        if not step.fill:
            await self._view.settle()

    def _matches(self, css: str) -> Locator:
        return self._view.page.locator("css=" + css.replace(":contains(", ":has-text("))

    def _visible(self, css: str) -> Locator:
        return self._matches(css).filter(visible=True)

    async def _is_there(self, locator: Locator, seconds: float) -> bool:
        async def is_there() -> bool:
            return bool(await self._view.ask(locator.count))

        return await self._view.until(is_there, seconds)

    async def _wait_for(self, locator: Locator, action: str, css: str) -> Locator:
        if not await self._is_there(locator, self._view.timeout):
            raise MissingElementError(f"render.steps: nothing to {action} at '{css}' after {self._view.timeout:g} s")
        return locator.first

    async def _set(self, css: str, text: str, action: str) -> None:
        """The error never holds the text, which may be a password."""
        await self._wait_for(self._matches(css), action, css)
        control = (self._visible(css) if await self._view.ask(self._visible(css).count) else self._matches(css)).first
        self._traffic.note_action()
        try:
            match await control.evaluate(_SET_CONTROL, text):
                case "select":  # sites hide the real list behind one that they draw
                    await self._view.settle()
                    await control.select_option(text, force=True, timeout=_ACTION_MILLISECONDS)
                    self._traffic.note_action()
                case str():
                    await control.fill(text, timeout=_ACTION_MILLISECONDS)
        except Error:
            raise PageError(f"render.steps: '{css}' does not take the value that `{action}` gives") from None

    async def _click(self, target: Locator) -> None:
        self._traffic.note_action()
        try:
            await target.click(trial=True, timeout=_ACTION_MILLISECONDS)
        except NotInTime:  # a banner lies over it
            await target.dispatch_event("click", timeout=_ACTION_MILLISECONDS)
        else:
            await target.click(force=True, no_wait_after=True, timeout=self._view.timeout * 1000)
        self._traffic.note_activity()

    async def _submit(self, control: Locator) -> None:
        self._traffic.note_action()
        if button := (await control.evaluate_handle(_OWN_BUTTON)).as_element():
            await button.dispatch_event("click")
        else:
            with suppress(NotInTime):  # Playwright waits for the next page, and the host's delay may hold that up
                await control.press("Enter", timeout=_ACTION_MILLISECONDS)
        self._traffic.note_activity()

    async def scroll(self, times: int, *, from_top: bool = True) -> None:
        view, unchanged = self._view, 0
        for number in range(times):
            before, faults = await view.html(), len(self._traffic.own_faults)
            self._traffic.note_action()
            await view.call("beginPass", from_top and not number)
            while await view.call("scrollOn"):
                if self._traffic.quiet_seconds < 0.1:  # the rows that came into sight are still on their way
                    await view.until(self._has_answers, view.timeout)
            self._traffic.note_activity()
            await view.settle()
            unchanged = unchanged + 1 if await view.html() == before else 0
            if unchanged:
                self._refuse_if_cut_short("scroll", faults)
            if unchanged == 3:
                break

    async def _has_answers(self) -> bool:
        return self._traffic.quiet_seconds >= 0.1

    async def press_for_more(self, css: str, *, scrolls: bool) -> None:
        view, document = self._view, self._traffic.document
        button = self._visible(css).and_(view.page.locator(f":not({_DISABLED})"))
        seen = 0

        async def has_more() -> bool:
            return bool(await view.call("seen") > seen) or self._traffic.document is not document

        for _ in range(MOST_PRESSES):
            if not await self._is_there(button, _SECONDS_FOR_BUTTON):
                return None
            await view.call("beforePress")
            seen, faults = await view.call("seen"), len(self._traffic.own_faults)
            await self._click(button.first)
            await view.settle()
            if scrolls:
                await self.scroll(1, from_top=False)
            if not await view.until(has_more, _SECONDS_FOR_NEW_ROWS):
                await view.settle()
                if not await has_more():
                    return self._refuse_if_cut_short("more", faults)
            if self._traffic.document is not document:
                raise PageError(f"render.more '{css}' leads to another page; follow it with `next` instead")
        raise PageError(f"render.more '{css}' still brings more after {MOST_PRESSES} presses")

    def _refuse_if_cut_short(self, key: str, earlier_faults: int) -> None:
        """A list whose next rows failed to load would pass for one that has ended."""
        if faults := self._traffic.own_faults[earlier_faults:]:
            raise TransientError(f"render.{key} brought nothing, since the page did not get {faults[0]}")
