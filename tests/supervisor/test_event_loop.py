"""The event loop of a site file's crawl."""

from support.web import page

SLOW_NAME_SERVER = """
    import socket, threading

    look_up, answered, all_asked = socket.getaddrinfo, [], threading.Barrier(20)

    def getaddrinfo(host, *args, **options):
        if host != "127.0.0.1":  # which no name server is asked for
            all_asked.wait(10)
            answered.append(host)
        return look_up("127.0.0.1", *args, **options)

    socket.getaddrinfo = getaddrinfo

    def look_ups(text):
        return bool(answered)
"""


def test_slow_look_ups_of_names_do_not_wait_for_each_other(project, web):
    web["/"] = page("<h1>Home</h1>")
    project.write("sites/hooks.py", SLOW_NAME_SERVER)
    starts = [f"http://shop{number}.localhost:{web.port}/" for number in range(20)]
    pages = "pages: {home: {fields: {is_answered: {css: h1, process: {call: look_ups}}}}}"
    project.site(f"start: {starts}\n{pages}", robots="false", retries=0)
    assert project.crawl() == [{"is_answered": True}] * 20
