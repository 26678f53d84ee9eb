"""Forms, with Chromium as the judge."""

import random
import re
import shutil
from urllib.parse import parse_qsl, unquote

import pytest
from support.servers import need

from crawler.documents import forms
from crawler.documents.page import Page

URL = "http://shop.test/dir/page?old=1"
TYPES = "text hidden hidden checkbox checkbox radio radio RADIO submit image button reset file email number range color date odd"
VALUES = ["", "a b", " x@y ", "5", "7.6", "é&amp;汉", "1&#10;2", "#A0b0c0", "2024-05-01", "~*+"]
AROUND = [
    "{}", "{}", "{}", "<div>{}</div>", "<fieldset disabled>{}</fieldset>", "<fieldset disabled><legend>{}</legend></fieldset>",
    "<template>{}</template>", "<!-- </form> -->{}", "<script>'</form>'</script>\r\n{}", "<label>é😀{}</label>",
]  # fmt: skip
LAYOUTS = [
    "{0}{open}{1}{2}</form>{3}",
    "<table><tr><td>{0}{open}{1}</td><td>{2}</form>{3}</td></tr></table>",
    "<table>{open}<tr><td>{0}{1}</td></tr>\n<tr><td>{2}</td></tr></form></table>{3}",
    "<div>{open}{0}</div>{1}<form id=inner>{2}</form>{3}",
    "{open}<div>{0}{1}</form>{2}</div>{3}",
    "<form id=other>{0}</form>{open}{1}{2}{3}",
]


def some(chance, **choices):
    """Attributes, each with its likelihood and values."""
    picked = {name: chance.choice(values) for name, (odds, values) in choices.items() if chance.random() < odds}
    return "".join(f' {name.replace("_", "-")}="{value}"' for name, value in picked.items())


def control(chance):
    shared = some(
        chance,
        name=(0.9, ["a", "b", "c", "é", "_charset_"]),
        disabled=(0.1, [""]),
        form=(0.15, ["f", "f", "other", "no"]),
    )
    sending = some(chance, formaction=(0.2, ["other", ""]), formmethod=(0.2, ["get", "POST"]), value=(0.7, VALUES))
    options = "".join(
        chance.choice(["{}", "{}", "<optgroup disabled>{}</optgroup>"]).format(
            f"<option{some(chance, value=(0.5, VALUES), selected=(0.3, ['']), disabled=(0.2, ['']))}> Some\n text </option>"
        )
        for _ in range(chance.randrange(4))
    )
    limits = some(chance, min=(0.2, ["2"]), max=(0.2, ["9"]), step=(0.2, ["2", "any"]), checked=(0.6, [""]))
    kinds = [
        f"<input{shared}{sending}{limits}{some(chance, type=(0.95, TYPES.split()))}>",
        f"<button{shared}{sending}{some(chance, type=(0.4, ['button', 'reset', 'submit']))}>Go</button>",
        f"<select{shared}{some(chance, multiple=(0.3, ['']), size=(0.2, ['1', '3']))}>{options}</select>",
        f"<textarea{shared}{some(chance, dirname=(0.3, ['way']))}>\none\r\ntwo\n</textarea>",
    ]
    return chance.choice(AROUND).format(chance.choices(kinds, [8, 1, 2, 1])[0])


def random_page(chance):
    attributes = some(
        chance, action=(0.7, ["../go?q=1#x", ""]), method=(0.7, ["post", "post", "get"]),
        enctype=(0.3, ["multipart/form-data", "text/plain"]),
    )  # fmt: skip
    if "enctype" not in attributes:
        attributes += some(chance, accept_charset=(0.3, ["gbk", "no-such ISO-8859-1", "shift_jis"]))
    parts = ["".join(control(chance) for _ in range(chance.randrange(4))) for _ in range(4)]
    return "<!doctype html><base href=/base/x/>" + chance.choice(LAYOUTS).format(
        *parts, open=f"<form id=f novalidate{attributes}>"
    )


def comparable(url, body, content_type):
    if body is None:  # where we send the button last
        url, _, query = url.partition("?")
        return url, "GET", sorted(parse_qsl(query, keep_blank_values=True, encoding="latin-1"))
    if boundary := content_type.partition("boundary=")[2]:
        return url, "multipart", body.split(f"--{boundary}")
    if content_type == "text/plain":
        return url, content_type, body
    return url, content_type, parse_qsl(body, keep_blank_values=True, encoding="latin-1")


SUBMIT = """() => {
    const form = document.querySelector("form#f"), all = [...document.querySelectorAll("input, button")];
    const buttons = all.filter(one => one.form === form && ["submit", "image"].includes(one.type) && !one.matches(":disabled"));
    setTimeout(() => HTMLFormElement.prototype.requestSubmit.call(form, buttons[0]));
}"""


@pytest.mark.slow
def test_a_form_is_sent_as_chromium_sends_it(seed=1):
    need("chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    chance, source = random.Random(seed), ""
    with playwright.sync_playwright() as driver:
        options = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        tab = driver.chromium.launch(executable_path=shutil.which("chromium"), args=options).new_page()
        tab.route("**/*", lambda route: route.fulfill(body=source, content_type="text/html; charset=utf-8"))
        for _ in range(60):
            source = random_page(chance)
            page = Page(URL, source.encode(), encoding="utf-8")
            form = forms.find_forms(page, "#f")[0]
            if form.buttons and all(map(forms.is_disabled, form.buttons)):
                continue  # we press one, as a script would enable it
            if "text/plain" in source and "formmethod" in source:
                continue  # Chromium then encodes by the form's own method, against the standard
            tab.goto(URL)
            with tab.expect_navigation() as answer:
                tab.evaluate(SUBMIT)
            theirs, ours = answer.value.request, forms.submit(page, form, [])
            body = (theirs.post_data or "") if theirs.method == "POST" else None
            expected = comparable(theirs.url, body, theirs.headers.get("content-type", ""))
            assert comparable(ours.url, ours.body, (ours.headers or {}).get("Content-Type", "")) == expected, source


BUTTONS = """<form method=post><input type=hidden name=__EVENTTARGET><input type=submit name=find value=Find>
    <button name=go value=back>Back</button><button name=go value=on formaction=/on><b>On</b></button><input type=image name=map>
    <a id=plain>x</a><a id=postback href="javascript:__doPostBack('grid','Page$2')">2</a><a id=script onclick="f.submit()">x</a></form>"""


@pytest.mark.parametrize(
    ("clicked", "overrides", "path", "sent"),
    [
        ("#plain", {}, "/dir/page", "find=Find"),
        ("b", {}, "/on", "go=on"),
        ("#plain", {"go": "on"}, "/on", "go=on"),
        ("#plain", {"map.x": "7"}, "/dir/page", "map.x=7&map.y=0"),
        ("#script", {}, "/dir/page", ""),
        ("#plain", {"__EVENTTARGET": "list"}, "/dir/page", "__EVENTTARGET=list"),
        ("#postback", {}, "/dir/page", "__EVENTTARGET=grid&__EVENTARGUMENT=Page%242"),
    ],
)
def test_which_button_is_pressed(clicked, overrides, path, sent):
    page = Page(URL, BUTTONS.encode())
    found = forms.submit(page, forms.find_forms(page)[0], list(overrides.items()), clicked=page.select(clicked)[0])
    assert (found.url.partition("?")[0], re.sub("^__EVENTTARGET=(&|$)", "", found.body)) == (
        "http://shop.test" + path,
        sent,
    )


def test_the_clicked_elements_own_form_comes_first():
    page = Page(URL, b"<form id=a></form><table><tr><form id=b><td><button>Open</button></td></form></table>")
    assert [form.element.attr("id") for form in forms.find_forms(page, clicked=page.select("button")[0])] == ["b", "a"]


def test_values_are_posted_where_their_controls_stand():
    source = """<form method=post><input name=user><input type=checkbox name=c value=x><input name=n[]><button name=go>Go</button>
        <input type=hidden name=token value=t><input name=n[]><input type=checkbox name=c value=y></form>"""
    page = Page(URL, source.encode())
    given = [("extra", "e"), ("c", "y"), ("n[]", "1"), ("n[]", "2"), ("n[]", "3"), ("user", "ann")]
    sent = forms.submit(page, forms.find_forms(page)[0], given).body
    assert unquote(sent) == "user=ann&n[]=1&go=&token=t&n[]=2&n[]=3&c=y&extra=e"
