"""Selectors and fields as a site file has them."""

import io
from typing import Any

from ruamel.yaml import YAML

Spec = dict[str, Any]
_KEY_ORDER = ("column", "css", "xpath", "attr", "in", "regex", "jmes")


def field_spec(selector: Spec, rest: Spec) -> Spec:
    later = {key: value for key, value in rest.items() if (key, value) != ("type", "text")}
    return {key: both[key] for key in _KEY_ORDER if key in (both := later | selector)} | later | selector


def short_form(spec: Spec) -> Spec | str:
    return spec["css"] if spec.keys() == {"css"} else spec


def inline(value: Any) -> str:
    """The value as YAML on one line, fit to stand anywhere."""
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = True
    yaml.width = 1_000_000
    yaml.allow_unicode = True
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump({"v": value}, text := io.StringIO())
    return text.getvalue().strip().removeprefix("{v: ").removesuffix("}")
