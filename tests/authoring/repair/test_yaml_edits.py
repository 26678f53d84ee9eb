import pytest

from crawler.authoring.repair.yaml_edits import edited_text
from crawler.config.edits import Edit

EDITS = {
    "a scalar": ("a: old  # why\nb: 1\n", "#new", "a: '#new'  # why\nb: 1\n"),
    "a scalar to a mapping": ("a: old # why\n", {"xpath": "//b"}, "a: {xpath: //b} # why\n"),
    "in braces": ("a: {css: old,  type: 'int'}\n", {"css": "new", "type": "int"}, "a: {css: new,  type: 'int'}\n"),
    "renamed": ("a:\n  css: x  # 1\n  # 2\n  t: 1\n", {"xpath": "y", "t": 1}, "a:\n  xpath: y  # 1\n  # 2\n  t: 1\n"),
    "added": ("a:\n  css: x  # 1\n\n# 2\nb: 1", {"css": "x", "attr": "y"}, "a:\n  css: x  # 1\n  attr: y\n\n# 2\nb: 1"),
    "first key removed": ("a:\n  attr: y\n  css: x\n", {"css": "x"}, "a:\n  css: x\n"),
    "last key removed": ("a:\n  css: x\n  attr: y\nb: 1\n", {"css": "x"}, "a:\n  css: x\nb: 1\n"),
    "its comment stays": ("a:\n  attr: y  # 1\n  css: x\n", {"css": "x"}, "a:\n  # 1\n  css: x\n"),
    "keys removed in braces": ("a: {r: 1, css: x, attr: y, j: 2}", {"css": "x"}, "a: {css: x}"),
    "an alternative first": ("a:\n  - x  # 1\n  - y\n", ["w", "x", "y"], "a:\n  - w\n  - x  # 1\n  - y\n"),
    "one of a list": ("a: [x, {css: y}]\n", ["x", {"css": "z"}], "a: [x, {css: z}]\n"),
    "a block to a list": ("a:\n  css: '#x'  # 1\n  t: 1\nb: 1\n", ["x", "y"], "a:\n  # 1\n  [x, y]\nb: 1\n"),
    "an alias": ("b: &same x\na: *same  # 1\n", "y", "b: &same x\na: y  # 1\n"),
    "an anchor": ("a: &same x\nb: *same\n", "y", "a: &same y\nb: x\n"),
    "a merged key": ("b: &m {css: x}\na:\n  <<: *m\n", {"css": "y"}, "b: &m {css: x}\na:\n  <<: *m\n  css: y\n"),
    "a key that is not there": ("b: 1\r\n", {"c": "é"}, "b: 1\r\na: {c: é}\r\n"),
    "a key with no value": ("a:\nb: 1\n", "x", "a: x\nb: 1\n"),
    "the key removed": ("b: 1\na: x  # 1\nc: 2\n", None, "b: 1\n# 1\nc: 2\n"),
    "folded text": ("a: >-\n  long\n  text\nb: 1\n", "x", "a: x\nb: 1\n"),
}


@pytest.mark.parametrize(("before", "value", "after"), EDITS.values(), ids=EDITS)
def test_only_the_value_changes(before, value, after):
    assert edited_text(before, [Edit(("a",), None, value)]) == after
