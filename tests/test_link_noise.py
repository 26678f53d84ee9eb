import pytest

from crawler import link_noise

ID = "0123456789abcdef0123456789abcdef"


@pytest.mark.parametrize(
    ("url", "stable"),
    [
        (f"/p?id=7&PHPSESSID={ID}", "/p?id=7"),
        (f"/p/7;jsessionid={ID}.node1?tab=2", "/p/7?tab=2"),
        (f"/p?sessid={ID}&id=7", "/p?id=7"),
        ("/p.cfm?CFID=12&CFTOKEN=34&id=7", "/p.cfm?id=7"),
        ("/(S(lit3py55t21z5v55vlm25s55))/p.aspx?id=7", "/p.aspx?id=7"),
        (f"/f/7?versionId=2&X-Amz-Date=20260101T000000Z&X-Amz-Signature={ID}", "/f/7?versionId=2"),
        (f"/a.pdf?Expires=1800000000&Signature={ID}&Key-Pair-Id=K1", "/a.pdf"),
        (f"/a.jpg?w=200&sv=2024&se=2026-01-01&sp=r&sig={ID}", "/a.jpg?w=200"),
    ],
)
def test_session_ids_and_signatures_are_no_part_of_a_link(url, stable):
    assert link_noise.stable("https://a.test" + url) == "https://a.test" + stable


@pytest.mark.parametrize(
    "url",
    [
        f"/story?sid={ID}",
        f"/download.php?token={ID}&expires=18",
        f"/get?hash={ID}&e=1",
        f"/a.pdf?token={ID}",
        "/bills?sessid=2023",
        "/filter?cfid=7",
    ],
)
def test_what_may_name_the_page_stays(url):
    assert link_noise.stable("https://a.test" + url) == "https://a.test" + url


def test_a_parameter_of_any_name_goes_where_a_session_cookie_carries_it():
    sessions = link_noise.session_cookies(f"lang=english-british-isles; Path=/, phpbb3_sid={ID}; Path=/")
    assert link_noise.without_values(f"https://a.test/t?f=2&sid={ID}#p1", sessions) == "https://a.test/t?f=2#p1"
    assert sessions == [ID]
