"""The editor, in a browser: it loses no text and shows no credential."""

import re

import pytest
from support.browsing import control, press, see, sign_in
from support.web import BOOKS, page

LOGIN = BOOKS + "login:\n  url: URL/login\n  form: {user: ann, password: 'lamp, oil: 42x'}\n"


def editor_of(shop):
    shop.open("/file")
    return shop.tab.get_by_label("The site file")


def save_over_the_conflict(tab):
    tab.locator("#conflict").get_by_role("checkbox").check()
    press(tab, "Save")
    see(tab, ".notice", "Saved")


def test_it_marks_lines_tries_and_keeps_both_sides_of_a_conflict(shop, web, tab):
    web.stock(range(3))
    sound = shop.write().read_text()
    editor = editor_of(shop)
    editor.fill(sound.replace("type: price", "type: prize"))
    see(tab, "#gutter .failed", "11")
    see(tab, "#problems", "price")
    editor.fill(sound.replace("entry: a", "label: a"))
    editor.press("Control+Enter")
    see(tab, "#results", "gives 3 items")
    shop.file.write_text(f"# edited on disk\n{sound}")
    press(tab, "Save")
    see(tab, "#conflict .diff", "edited on disk")
    assert tab.locator(".diff .ok, .diff .failed").all_inner_texts() == ["+# edited on disk"]
    assert "label: a" in editor.input_value() and "entry: a" in shop.file.read_text()
    editor.fill(f"# edited on disk\n{editor.input_value()}")
    save_over_the_conflict(tab)
    assert shop.file.read_text() == f"# edited on disk\n{sound}".replace("entry: a", "label: a")


def test_a_mark_stays_its_own_credential_when_another_is_added_above_it(shop, web, tab):
    web.stock(range(2))
    web["/login"] = page("<form method=post><input name=user><input type=password name=password></form>")
    sound = shop.write(LOGIN).read_text()
    assert "lamp" not in editor_of(shop).input_value()
    shop.file.write_text(f"notify: json://ann:other-secret@127.0.0.1:{web.port}/\n{sound}")
    with tab.expect_response(re.compile("/file")):
        press(tab, "Try")
    assert [b"lamp" in request.body for request in web.seen("/login") if request.body] == [True]
    press(tab, "Save")
    see(tab, "#conflict .diff", "notify")
    assert "other-secret" not in tab.content()
    save_over_the_conflict(tab)
    assert shop.file.read_text() == sound


def test_a_mark_copied_into_a_new_file_is_an_error(shop, tab):
    shop.write(LOGIN)
    copied = editor_of(shop).input_value()
    sign_in(tab, shop.console, "/new/file")
    tab.get_by_label("Name of the site").fill("copy")
    tab.get_by_label("The site file").fill(copied)
    press(tab, "Save")
    see(tab, "#problems", re.compile("Line 14: .* a credential that this file does not have"))
    assert not shop.file.with_stem("copy").exists()


@pytest.mark.parametrize("slip", ["password ", "password:", "", "password: x, "])
def test_an_error_does_not_quote_a_credential(shop, tab, slip):
    shop.write(LOGIN.replace("'lamp, oil: 42x'", "lamp-oil-42x"))
    editor = editor_of(shop)
    editor.fill(editor.input_value().replace("password: ", slip))
    see(tab, "#problems", "Line 14")
    assert "42x" not in tab.content()


def test_nor_is_one_shown_where_the_slip_is_on_disk(shop, tab):
    shop.write(LOGIN.replace("password: 'lamp, oil: 42x'", "password lamp-oil-42x"))
    for path in ("", "/file"):
        shop.open(path)
        see(tab, "main", "expected a colon")
        assert "42x" not in tab.content()


def test_a_file_that_was_deleted_is_written_again_from_the_text(shop, tab):
    sound = shop.write(LOGIN).read_text()
    editor = editor_of(shop)
    editor.fill(f"# mine\n{editor.input_value()}")
    shop.file.unlink()
    press(tab, "Save")
    see(tab, "#conflict", "has been deleted")
    save_over_the_conflict(tab)
    assert shop.file.read_text() == f"# mine\n{sound}"


def test_the_text_outlasts_a_reload_after_its_file_was_deleted(shop, tab):
    sound = shop.write(LOGIN).read_text()
    editor = editor_of(shop)
    editor.fill(f"# mine\n{editor.input_value()}")
    shop.file.unlink()
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.reload()
    see(tab, "#restored", "not yet saved")
    save_over_the_conflict(tab)
    assert shop.file.read_text() == f"# mine\n{sound}"


def test_the_text_outlasts_a_console_that_is_away_its_restart_and_a_reload(project, serve, tab):
    file = project.site(LOGIN)
    sound = file.read_text()
    console = serve()
    sign_in(tab, console, "/sites/shop/file")
    editor = tab.get_by_label("The site file")
    editor.fill(f"# mine\n{editor.input_value()}")
    console.stop()
    press(tab, "Save")
    see(tab, "#results", "Your text is kept here")
    serve("--port", str(console.port))
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.reload()
    see(tab, "#restored", "not yet saved")
    press(tab, "Save")
    see(tab, ".notice", "Saved")
    assert file.read_text() == f"# mine\n{sound}" and not tab.locator("#restored").is_visible()


def test_a_new_field_is_filled_in_from_the_kept_pages(shop, web, tab):
    web.stock(range(1, 4))
    sound = shop.write().read_text()
    shop.run()
    editor = editor_of(shop)
    editor.fill(f"# a remark\n{sound}")
    press(tab, "Save")
    see(tab, ".notice", "Saved")
    assert control(tab, "Replay the kept pages").count() == 0
    web.requests.clear()
    editor.fill(sound.replace("      price:", "      heading: h1\n      price:"))
    press(tab, "Save")
    press(tab, "Replay the kept pages")
    see(tab, "h3", "heading: filled in 3")
    tab.reload()
    press(tab, "Store these values")
    see(tab, ".notice", "3 of 3 items changed")
    assert sorted(shop.values("heading")) == ["Book 1", "Book 2", "Book 3"] and not web.requests
    tab.go_back()
    see(tab, "main", "there is nothing to store")
