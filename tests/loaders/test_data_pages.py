"""Data in scripts and in other formats, as a site file reads it."""

import json

import pytest
from support.sites import read

NUXT = json.dumps([["ShallowReactive", 1], {"data": 2}, {"sku": 3}, "A-17"])
ROW = "1:" + json.dumps(["$", "$L2", None, {"product": {"sku": "A-17"}}]) + "\n"
NEXT = '{builtin: structured, jmes: "next[?product] | [0].product.sku"}'
LINKED = '[{"@type": ["Product", "Car"], "model": {"@id": "#m"}}, {"@id": "#m", "sku": "A-17"}]'


@pytest.mark.parametrize(
    ("field", "script"),
    [
        ("{css: '#__NUXT_DATA__', jmes: data.sku}", f"<script id=__NUXT_DATA__>{NUXT}"),
        ("{builtin: structured, jmes: nuxt.data.sku}", f"<script id=__NUXT_DATA__>{NUXT}"),
        ("{builtin: structured, jmes: nuxt.sku}", "<script>window.__NUXT__=(function(a){return {sku:a}}('A-17'));"),
        (NEXT, f"<script>self.__next_f.push([1,{json.dumps(ROW)}])"),
        (NEXT, '<script id=__NEXT_DATA__>{"props": {"pageProps": {"product": {"sku": "A-17"}}}}'),
        (
            """{builtin: structured, jmes: "jsonld[?\\"@type\\"=='Car'].model.sku"}""",
            f"<script type=application/ld+json>{LINKED}",
        ),
        ("{css: script, jmes: sku}", "<script>[Note] not data</script><script>{sku: 'A-17'}"),
    ],
)
def test_data_in_a_script(field, script):
    (item,) = read(f"fields: {{sku: {field}}}", f"<html>{script}</script>").items
    assert item.values == {"sku": "A-17"}


@pytest.mark.parametrize(
    ("field", "script", "reason"),
    [
        ("{regex: 'x = (.*)', jmes: sku}", "<script>x = {sku: prefix + 17}", "prefix + 17"),
        ("{regex: 'x = (.*?);', jmes: sku}", "<script>x = {sku: 'a;b'};", "stops in the middle"),
        ("{builtin: structured, jmes: 'jsonld[0].sku'}", '<script type=application/ld+json>{"sku": [', "JSON-LD"),
    ],
)
def test_what_cannot_be_read_is_reported(field, script, reason):
    result = read(f"fields: {{sku: {field}}}", f"<html>{script}</script>")
    assert reason in result.samples["unreadable/p/sku"]


def test_a_feed_with_extensions_and_a_base():
    feed = """<feed xmlns:i="x" xml:base="/blog/"><entry><i:title>Moss</i:title><title>4: Moss</title><link href="4"/></entry></feed>"""
    fields = "{own: title, short: i|title, path: {xpath: 'i:title'}, link: {css: link, type: url}, attr: {css: link, attr: href, type: url}}"
    (item,) = read(f"rows: entry\nfields: {fields}", feed).items
    link = "https://shop.test/blog/4"
    assert item.values == {"own": "4: Moss", "short": "Moss", "path": "Moss", "link": link, "attr": link}
