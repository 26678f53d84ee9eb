import pytest
from support.sites import load

from crawler.config.catalog import Catalog
from crawler.config.load import load_site
from crawler.config.schema import json_schema
from crawler.errors import InputError
from crawler.secrets import SECRETS

PAGES = "pages: {p: {fields: {a: h1}}}\n"
SITE = "start: shop.test\n" + PAGES


def with_page(*lines):
    return "start: shop.test\npages:\n  p:\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_page("feilds: {a: b}"), "shop.yaml:4: pages.p.feilds: unknown key; did you mean 'fields'?"),
        (with_page("rows: a", "rows: b"), "shop.yaml:5: pages.p.rows: duplicate key, first on line 4"),
        (with_page("rows: div #id"), 'shop.yaml:4: pages.p.rows: YAML reads " #" as the start of a comment; quote'),
        (with_page("fields:", "  a: #id", "  b: i"), 'shop.yaml:5: pages.p.fields.a: YAML reads " #"'),
        (with_page("rows: [data-id]"), "shop.yaml:4: pages.p.rows: YAML reads this as a list; quote the selector: '[data-id]'"),
        (with_page("fields: {a: [itemprop=name]}"), "quote the selector: '[itemprop=name]'"),
        (with_page("rows: //li"), "write an XPath as {xpath: ...}"),
        (with_page("rows: {xpath: '//a['}"), "shop.yaml:4: pages.p.rows.xpath: '//a[' is not an XPath"),
        (with_page("fields: {a: {regex: '('}}"), "pages.p.fields.a.regex: '(' is not a regular expression"),
        (with_page("fields: {a: {jmes: 'a['}}"), "pages.p.fields.a.jmes: 'a[' is not JMESPath"),
        (with_page("fields: {a: {css: h1, h2}}"), "quote a value that holds a comma"),
        (with_page("fields: {a: {css: b, xpath: b}}"), "'css' and 'xpath' both select"),
        (with_page("fields: {a: [h1, {css: b, type: flaot}]}"), "fields.a[1].type: 'flaot' is not known; did you mean 'float'?"),
        (with_page("fields: {a: {from: b, css: i}, b: p}"), "'b' is not an earlier or carried field"),
        (with_page("fields: {name: b, a: {value: '{nmae}'}}"), "did you mean 'name'?"),
        (with_page("fields: {a: {process: [lowr]}}"), "did you mean 'lower'?"),
        (with_page("fields: {a: {process: [{call: eval}]}}"), "hooks.py in the sites folder has no function 'eval'"),
        (with_page("fields: {create_time: b}"), "every item has this field already"),
        (with_page("fields: {name: b}", "key: [nam]"), "shop.yaml:5: pages.p.key[0]:"),
        (with_page("next: {template: /list}"), "{page} in 'template'"),
        (with_page("fields:", "  a:"), "shop.yaml:5: pages.p.fields.a: has no value"),
        (with_page("rows: [data-id]: x"), "shop.yaml:4:"),
        (with_page('fields: {a: {regex: "\\d"}}'), "put a regex in 'single quotes'"),
        ("start: shop.test\npages:\n\tp: {}", "shop.yaml:3: not valid YAML"),
        ("start: shop.test\nschedule 1d\npages: {}", "shop.yaml:2: not valid YAML"),
        (SITE + "http: {delay: soon}", "shop.yaml:3: http.delay: 'soon' is not understood"),
        (SITE + "http: {concurrency: 0}", "http.concurrency: 0 should be greater than 0"),
        (SITE + "http: {proxies: ['socks4://ann:hunter22@h:1']}", "socks5"),
        (SITE + "timezone: Europe/Berln", "did you mean 'Europe/Berlin'?"),
        (SITE + "locale: german", "'german' is not a locale"),
        (SITE + "scope: {within: domian}", "did you mean 'domain'?"),
        (SITE + "incremental: {watch: [b]}", "incremental.watch[0]"),
        (SITE + "notify: ${NO_SUCH_VARIABLE}", "shop.yaml:3: notify: the environment variable NO_SUCH_VARIABLE is not set"),
        (SITE + "extends: _nowhere", "shop.yaml:3: extends: there is no site '_nowhere'"),
        ("start: file:///etc/passwd\n" + PAGES, "is not an http or https URL"),
        (PAGES, "no start URL"),
        ("", "shop.yaml:1: a site file is keys and values"),
        ("a: &a [*a]", "levels"),
    ],
)  # fmt: skip
def test_a_wrong_file_gets_its_line_its_key_and_a_mend(text, message):
    with pytest.raises(InputError) as error:
        load(text)
    assert message in str(error.value)
    assert "\n" not in str(error.value)
    assert "hunter22" not in str(error.value)


def test_scalars_mean_what_their_author_meant():
    fields = "{a: {value: no}, b: {value: 010}, c: {value: 1.10}, d: {value: 7}, e: {css: b, many: yes, format: 12}}"
    site = load(with_page(f"fields: {fields}", "rows: li  # each book") + "http: {robots: no, max_size: 1 MB}").site
    assert [field[0].value for field in site.pages["p"].fields.values()] == ["no", "010", "1.10", 7, None]
    assert (site.pages["p"].fields["e"][0].many, site.pages["p"].fields["e"][0].format) == (True, "12")
    assert (site.http.robots, site.http.max_size, site.start[0].url) == (False, 2**20, "https://shop.test/")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    text = with_page("fields:", "  größe: h1")
    (tmp_path / "shop.yml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_site("shop", Catalog(tmp_path)).site == load(text).site


def test_a_file_pasted_from_a_web_page():
    text = with_page("fields:", "  name: main > h1 b")
    assert load(text.replace(" ", "\xa0")).site == load(text).site


def test_a_json_body_has_json_types():
    site = load("start: {url: shop.test, json: {a: True, b: 1.50, c: 010, d: no}}\n" + PAGES).site
    assert site.start[0].json_body == {"a": True, "b": 1.5, "c": "010", "d": "no"}


def test_bases_merge_mapping_by_mapping_and_errors_name_the_right_file(tmp_path):
    (tmp_path / "_base.yaml").write_text("name: base\n" + with_page("fields: {a: h1, b: h2}", "rows: li"))
    (tmp_path / "shop.yaml").write_text("extends: _base\npages: {p: {fields: {b: null, c: h3}}}")
    site = load_site("shop", Catalog(tmp_path)).site
    assert (site.name, list(site.pages["p"].fields), site.pages["p"].rows[0].css) == ("shop", ["a", "c"], "li")
    assert "_base" not in Catalog(tmp_path).names()
    (tmp_path / "_base.yaml").write_text(with_page("rows: 'li['"))
    with pytest.raises(InputError, match=r"_base\.yaml:4: pages\.p\.rows"):
        load_site("shop", Catalog(tmp_path))
    (tmp_path / "_base.yaml").write_text("extends: shop")
    with pytest.raises(InputError, match="circle"):
        load_site("shop", Catalog(tmp_path))


def test_a_site_may_extend_the_bundled_one_whose_name_it_takes(tmp_path):
    (tmp_path / "domain.yaml").write_text("extends: domain\nstart: shop.test")
    assert load_site("domain", Catalog(tmp_path)).site.scope.within == "auto"


def test_overrides_reach_into_short_forms_and_take_bare_values_whole():
    site = load(
        with_page("fields: {a: h1}", "next: a.more"),
        start="[a.test, b.test]",
        pages__p__fields__a__type="int",
        pages__p__rows="div #id",
        pages__p__next__max="2",
        http__headers="{X-A: 1}",
    ).site
    page = site.pages["p"]
    assert [start.url for start in site.start] == ["https://a.test/", "https://b.test/"]
    assert (page.fields["a"][0].css, page.fields["a"][0].type, page.rows[0].css) == ("h1", "int", "div #id")
    assert (page.next[0].css, page.next[0].max, site.http.headers) == ("a.more", 2, {"X-A": "1"})
    assert load(SITE, start__sitemap="shop.test/map.xml").site.start[0].url is None
    with pytest.raises(InputError, match=r"^-a http\.dealy: .*did you mean 'delay'"):
        load(SITE, http__dealy="1")


def test_environment_values_are_read_and_never_shown(monkeypatch):
    monkeypatch.setenv("TOKEN", "t0p-secret")
    assert load(SITE + "http: {headers: {A: 'x ${TOKEN}', B: '$${TOKEN}'}}").site.http.headers == {
        "A": "x t0p-secret",
        "B": "${TOKEN}",
    }
    with pytest.raises(InputError, match=r"'\$\{TOKEN\}' is not understood"):
        load(SITE + "http: {delay: '${TOKEN}'}")


def test_the_schema_accepts_short_forms_and_refuses_unknown_keys():
    import jsonschema

    page = {
        "rows": "li",
        "fields": {"a": ["h1", {"css": "b", "process": ["lower"]}]},
        "next": "auto",
        "follow": "all",
        "render": True,
    }
    site = {"start": "shop.test", "incremental": True, "http": {"max_size": "1 MB", "delay": 1}, "pages": {"p": page}}
    jsonschema.validate(site, json_schema())
    assert "POST" in json_schema()["$defs"]["Next"]["properties"]["json"]["description"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(site | {"pages": {"p": {"row": "li"}}}, json_schema())


def test_a_written_password_that_is_a_word_garbles_no_text():
    load(SITE + "login: {url: shop.test, form: {pw: password}}\nhttp: {proxies: 'http://ann:secret@127.0.0.1:1'}")
    assert SECRETS.hide("a secret password") == "a secret password"
    assert SECRETS.hide("http://ann:secret@h/?pw=password") == "http://ann:${password2}@h/?pw=${password}"
