"""The JSON Schema of site files, for completion and checks in editors."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from crawler.config.site import Site
from crawler.config.types import Model


def json_schema() -> dict[str, Any]:
    schema = Site.model_json_schema()
    described = schema["$defs"] | {"Site": schema}
    for model in _subclasses(Model):
        keys = described.get(model.__name__, {}).get("properties", {})
        for name, text in key_descriptions(model).items() if keys else ():
            keys[model.model_fields[name].alias or name]["description"] = text
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _subclasses(model: type[Model]) -> Iterator[type[Model]]:
    for subclass in model.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def key_descriptions(model: type[Model]) -> dict[str, str]:
    """The docstring of each field. pydantic reads these only on import, where every command would pay for it."""
    descriptions = {}
    for base in reversed([base for base in model.__mro__ if issubclass(base, Model)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for field, following in pairwise(getattr(definition, "body", ())):
            if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
                descriptions[ast.unparse(field.target)] = ast.literal_eval(following.value)
    return descriptions
