"""`render`: how a page is read in Chromium."""

import json
from collections.abc import Mapping
from typing import Any, Self

from pydantic import NonNegativeInt, model_validator

from crawler.config.types import Css, Model, Regex, Text, wrong


class RenderStep(Model):
    """One thing that a visitor would do."""

    click: Css | None = None
    """Clicks the first visible match, also under a cookie banner."""
    fill: dict[Css, Text] | None = None
    """The text to type into each input. A checkbox takes true or false, and a radio button its value."""
    select: dict[Css, Text] | None = None
    """The value or label of the option to choose in each list."""
    wait_for: Css | None = None
    """Waits until this appears."""
    submit: Css | None = None
    """An input whose form is sent by its own button, or else by Enter."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise wrong("a step is one of click, fill, select, submit and wait_for; give each its own `- ` line")
        return self


class Render(Model):
    """Read the page in Chromium."""

    steps: list[RenderStep] = []
    """What is done before `wait_for`."""
    wait_for: Css | None = None
    """Waits until this, or the page type's `empty`, appears."""
    more: Css | None = None
    """A button that is pressed until it is gone or brings nothing new."""
    scroll: NonNegativeInt = 0
    """How many times to scroll to the bottom."""
    block: Regex | None = None
    """A regex for the URLs of scripts and data that the page can do without. They are not fetched."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {} if value is True else value

    def for_login(self, form: Mapping[str, str]) -> Self:
        """After its own steps, each input is filled in by its name or id, and their form is sent."""
        quoted = {json.dumps(name, ensure_ascii=False): text for name, text in form.items()}
        inputs = {f":is(input, textarea, select):is([name={name}], [id={name}])": text for name, text in quoted.items()}
        steps = [RenderStep.model_construct(fill=inputs), RenderStep.model_construct(submit=list(inputs)[-1])]
        return self.model_copy(update={"steps": [*self.steps, *steps]})
