import pytest

from crawler.config.site import Site
from crawler.documents.page import Page
from crawler.queue.unsafe_links import UnsafeLinks, marked_targets, may_change_something

ROOT = "https://shop.example"
UNSAFE = """
/logout /users/sign_out /account/LogOff /wp-login.php?action=logout /index.php?title=Special:UserLogout /?logout
/wiki/Special:UserLogout /konto/abmelden /ucp.php?mode=logout /wp-admin/post.php?post=3&action=trash
/wp-admin/post.php?post=3&action=edit /wp-admin/post-new.php /wp-admin/themes.php?stylesheet=a&_wpnonce=5f2c9a71be
/wp-admin/comment.php?c=1&action=spamcomment&_wpnonce=1 /index.php?title=A&action=rollback&from=B&token=1%2B%5C
/index.php?title=A&action=markpatrolled&rcid=4 /index.php?title=A&action=watch /doku.php?id=a&do=revert
/posts/3/delete /delete_post.php?id=3 /admin/deleteUser/3 /orders/12/cancel /mail/7/archive /cart/add/5 /?add-to-cart=12
/cart?remove_item=ab /index.php?r=post/delete&id=3 /course/mod.php?hide=4&sesskey=x /index.php?action=post;sesc=1
/vote?id=3&how=up /list?del=3 /notifications/mark-all-as-read
"""
SAFE = """
/ /blog/how-to-delete-old-files /archive/2024 /watch?v=3 /add-ons /whats-new /new /search?q=delete /blog/outlet
/catalog-outdoor /blog-outline /wp-admin/edit.php?post_status=trash /wp-admin/edit-tags.php?taxonomy=post_tag&paged=2
/index.php?title=A&action=history /index.php?action=product&id=3 /videos?pageToken=CAUQ /list?start=20&mode=grid
/products/stain-remover /2024/05/new-year /wiki/Special:RecentChanges /orders/12 /market?action=markets
"""


@pytest.mark.parametrize(("targets", "expected"), [(UNSAFE, True), (SAFE, False)])
def test_what_a_url_tells(targets, expected):
    assert [target for target in targets.split() if may_change_something(ROOT + target) != expected] == []


def test_what_the_markup_tells():
    html = """<a href=/1 data-method=delete>x</a><a href=/2 onclick="return confirm('Sure?')">x</a>
        <a href="/3?a=1&amp;b=2"><i class=icon></i> Log out</a><a href=/4 data-turbo-confirm=Sure>x</a>
        <a href=/5>Delete</a><a href=/6 data-method=get>x</a><a href=/7>How to delete a file</a><a href=#>Delete</a>"""
    marked = marked_targets(Page(ROOT + "/", html.encode(), {"content-type": "text/html"}))
    assert marked == {ROOT + target for target in ("/1", "/2", "/3?a=1&b=2", "/4", "/5")}


def rule(**keys):
    return UnsafeLinks(Site.model_validate({"start": ROOT} | keys))


def test_it_applies_only_to_a_crawl_in_someones_name():
    assert not rule(http={"headers": {"Accept": "text/html"}}).leaves_out(ROOT + "/logout")
    assert rule(http={"headers": {"Authorization": "Bearer x"}}).applies and rule(http={"cookies": {"a": "b"}}).applies
    assert rule(start="https://ann:pw@shop.example/").applies


def test_allow_must_name_the_link_itself():
    allowing = rule(http={"cookies": {"a": "b"}}, scope={"allow": ["/admin/", "token=", "/cancel$"]})
    assert allowing.leaves_out(ROOT + "/admin/delete/3") and allowing.leaves_out(ROOT + "/admin/x?action=trash")
    assert not allowing.leaves_out(ROOT + "/report?token=1") and not allowing.leaves_out(ROOT + "/help/cancel")


def marked_among(*targets, head="", at="/"):
    html = head + "".join(f'<a href="{target}">x</a>' for target in targets)
    marked = marked_targets(Page(ROOT + at, html.encode(), {"content-type": "text/html"}))
    return [target for target in targets if ROOT + target in marked]


def test_a_random_value_is_a_token_whatever_it_is_called():
    shared = [f"/agir?n={n}&jeton=b7f3a9c41d8e2f60a5c3" for n in range(2)]
    one_each = ["/weg?nr=1&schluessel=5f2c9a71be", "/weg?nr=2&schluessel=0d41aa93c7"]
    alone = ["/tyhjenna?t=Zq7x9Lm2Pw4rT6yB"]
    assert marked_among(*shared, *one_each, *alone, "/lire?n=1") == [*shared, *one_each, *alone]


def test_a_random_value_that_names_a_page_is_no_token():
    documents = ["/voir?doc=5f2c9a71be77", "/voir?doc=0d41aa93c777", "/voir?doc=0d41aa93c777&onglet=2"]
    others = [
        "/p?itemId=5f2c9a71be",
        "/l?cursor=Zq7x9Lm2Pw4rT6yB",
        "/t?dossier=aa11bb22cc33&onglet=2",
        "/?at=1767603630",
    ]
    assert marked_among(*documents, *others, at="/t?dossier=aa11bb22cc33") == []


def test_the_token_of_the_pages_forms_tells_in_a_path_too():
    head = '<meta name="csrf-token" content="Zq7x9Lm2Pw4rT6yB">'
    assert marked_among("/oter/3/Zq7x9Lm2Pw4rT6yB", "/lire/3", head=head) == ["/oter/3/Zq7x9Lm2Pw4rT6yB"]


def test_a_uuid_is_the_id_of_a_link_that_names_nothing_else():
    uuid = "356d5120-4fb6-4812-b666-c51906926a11"
    guarded = [f"/agir/7?jeton={uuid}", f"/agir?n=7&clef={uuid}"]
    assert marked_among(f"/voir?facture={uuid}", *guarded) == guarded
