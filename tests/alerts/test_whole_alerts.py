import threading

from support.web import page

PRICED = "start: URL/\npages: {p: {rows: li, key: name, fields: {name: b, price: {css: i, type: price}}}}\n"


def test_news_is_sent_although_the_crawl_was_killed_while_sending_it(project, web, hook):
    project.site(PRICED + f"announce: {{when: changed, to: '{hook.address}'}}")
    web["/"] = page("<li><b>Lamp</b><i>20</i></li>")
    project.crawl()
    web["/"] = page("<li><b>Lamp</b><i>17</i></li>")
    asked, killed, answer = threading.Event(), threading.Event(), web.pages["/hook"]
    web["/hook"] = lambda request: asked.set() or (killed.wait(60) and None)
    crawl = project.start("crawl", "shop")
    assert asked.wait(60)
    crawl.kill()
    crawl.wait()
    killed.set()
    web["/hook"] = answer
    project.run("crawl", "--due")
    (news,) = hook.take()
    assert "Lamp\nprice: 20 → 17" in news
