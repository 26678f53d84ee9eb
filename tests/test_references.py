"""The generated references are whole, and say what the code says."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

from crawler.config.render import RenderStep
from crawler.config.schema import key_descriptions
from crawler.config.site import Site

ROOT = Path(__file__).parent.parent
generator = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/reference/generate.py")))


def test_no_reference_is_stale():
    stale = [path.name for path, text in generator.pages().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run `make docs`"


def test_every_site_key_has_a_description():
    models = generator.site_models()
    assert Site in models and RenderStep in models  # the top level, and one that is deep inside
    for model in models:
        assert set(model.model_fields) == set(key_descriptions(model)), f"a key of {model.__name__} has no docstring"


def test_every_setting_has_a_description():
    """But for those that the program sets for itself."""
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "crawler").rglob("*.py"))
    used = set(re.findall(r"\bCRAWLER_[A-Z_]+", source))
    internal = set(re.findall(r'settings\.set\("(CRAWLER_\w+)"', source)) - set(dir(generator.settings))
    described = {name for name, comment, _ in generator.setting_descriptions() if comment}
    assert used - internal == described | {"CRAWLER_TOKEN"}
