import json

import apprise
import pytest
from support.inboxes import MailServer

from crawler.alerts.services import fitted, inert, send
from crawler.alerts.wording import digest_of, text_of
from crawler.runs.messages import Kind, Message

SCRAPED = "<b>Lamp</b> @everyone <!channel> <@U123> [sale](https://evil.test/) <https://evil.test|sale> *now*"


def news(*entries, more=0):
    return text_of(Message("", "shop", Kind.NEWS, 0, "has new items", list(entries), more, "All of it: here"), 0)


@pytest.mark.parametrize("form", ["", "&format=html"])
def test_markup_stays_text_in_mail(form):
    with MailServer() as server:
        send(server.address + form, news(f"{SCRAPED} Чай\n.\nBcc: other@shop.test"))
    (mail,) = server.mails
    assert mail["Subject"] == "Sitewright: shop has new items" and mail["Bcc"] is None
    body = mail.get_body(("html", "plain"))
    assert "Чай" in body.get_content() and "Bcc:" in body.get_content()
    assert SCRAPED in body.get_content() if body.get_content_subtype() == "plain" else "<b>" not in body.get_content()


def test_nothing_pings_or_becomes_a_link_in_chat(web):
    web["/hooks/token"] = "thanks"
    send(f"mmost://127.0.0.1:{web.port}/token", news(f"{SCRAPED}\nhttps://shop.test/@all/a_b"))
    text = json.loads(web.requests[0].body)["text"]
    assert not any(live in text for live in ("@everyone", "@all", "<!", "<@", "](", "<http", " *now*"))
    assert "https://shop.test/%40all/a_b" in text


def test_plain_words_are_left_alone():
    assert inert("price: 20 → 17, a < b, 3 @ 5") == "price: 20 → 17, a < b, 3 @ 5"


def test_a_message_is_cut_between_items_to_what_the_service_takes():
    entries = [f"New: Lamp no. {n}!\nhttps://shop.test/p/{n}" for n in range(50)]
    service = apprise.Apprise.instantiate("rocket://user:pass@127.0.0.1/#shops")
    body = fitted(news(*entries, more=950), service, "rocket")
    shown = body.count("New: ")
    assert 5 < shown < 50 and len(body) <= service.body_maxlen
    assert body.endswith(f"p/{shown - 1}\n\n… and {1000 - shown} more\n\nAll of it: here")


def test_a_short_digest_names_every_site_before_any_detail():
    messages = [Message("", f"site{n}", Kind.TROUBLE, 0, "has failed", ["why " * 100]) for n in range(20)]
    service = apprise.Apprise.instantiate("rocket://user:pass@127.0.0.1/#shops")
    body = fitted(digest_of(messages, 0), service, "rocket")
    assert body.count("has failed") == 20 and "why" not in body


def test_a_program_gets_text_unaltered(web):
    web["/hook"] = "thanks"
    send(f"json://127.0.0.1:{web.port}/hook", news(f"{SCRAPED}\nhttps://social.test/@ann"))
    assert f"{SCRAPED}\nhttps://social.test/@ann" in json.loads(web.requests[0].body)["message"]


@pytest.mark.parametrize("entries", [["Папоротник бостонский комнатный " * 2] * 50, ["鉢" * 3000]])
def test_ntfy_s_limit_is_in_bytes(web, entries):
    web["/"] = "{}"
    send(f"ntfy://127.0.0.1:{web.port}/plants", news(*entries))
    assert len(json.loads(web.requests[0].body)["message"].encode()) < 4096
