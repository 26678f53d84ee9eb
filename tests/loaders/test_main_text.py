from crawler.documents.page import Page
from crawler.loaders.builtins.article import main_text


def prose(word, count=3):
    return f"<p>This paragraph is about {word}, and it goes on for long enough to be taken for prose.</p>" * count


def read(html):
    return main_text(Page("https://example.com/", html.encode()))


def test_the_article_is_kept_and_what_surrounds_it_is_not():
    text = read(f"""<nav><a href="/">Home</a></nav><div class="has-sidebar"><div><h1>Headline</h1>{prose("tea")}
        <div class="shareButtons">Share it</div><h2>Brewing</h2><ul><li><a href="/x">Another story</a></li></ul>
        <p hidden>Unseen</p>{prose("water")}</div><div id="comments">{prose("opinions", 12)}</div></div>
        <footer>{prose("rights")}</footer>""")
    assert [text.count(word) for word in ("tea", "Brewing", "water")] == [3, 1, 3]
    assert not [word for word in ("Home", "Share", "Another", "Unseen", "opinions", "rights") if word in text]


def test_an_article_in_sections_is_whole():
    text = read("".join(f"<section><div><div>{prose(word)}</div></div></section>" for word in ("tea", "jam", "figs")))
    assert [text.count(word) for word in ("tea", "jam", "figs")] == [3, 3, 3]


def test_a_wrapper_with_an_asides_name_does_not_hide_the_article():
    text = read(
        f"<div class=sidebar-layout><div class=ad-page><main>{prose('tea', 6)}</main></div></div><div>{prose('jam', 1)}"
    )
    assert "tea" in text and "jam" not in text


def test_sentences_code_and_tables_stay_whole():
    text = read(f"""<div>{prose("tea")}<p>It was first brewed on <span class="date">Monday</span>, they say.</p>
        <pre>brew()\n<span class="comment"># wait</span></pre>
        <table><tr><td><a href="/a">Assam</a></td><td>strong and malty</td></tr></table></div>""")
    assert "on Monday, they" in text and "brew()\n# wait" in text and "Assam" in text


def test_short_pages_and_data():
    assert read("<nav>Home</nav><p>Closed today.</p>") == "Closed today."
    assert read("<h1>Closed today.</h1>") == "Closed today."
    assert [read(body) for body in ("", '{"a": 1}', "<rss><title>t</title></rss>")] == [None] * 3


def test_the_shared_tree_is_left_as_it_was():
    page = Page("https://example.com/", f"<nav>Home</nav><script>x</script>{prose('tea')}".encode())
    main_text(page)
    assert page.tree.xpath("//nav/text() | //script/text()") == ["Home", "x"]
