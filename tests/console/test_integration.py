"""The console in a browser, with the real programs around it."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support.browsing import press, see, sign_in
from support.checkouts import ROOT, copy_checkout, scrapyd_deploy
from support.peers import certificate
from support.servers import free_port, need, serving
from support.web import BOOKS, data, page


def test_a_site_is_run_searched_and_undone_on_mongodb(project, mongo_url, web, serve, tab):
    project.store_url = project.env["CRAWLER_STORE"] = mongo_url
    web.stock(range(1, 13))
    project.site(BOOKS)
    console = serve()
    sign_in(tab, console)
    press(tab, "Run now: shop")
    see(tab, "#news", "12 new")
    web["/book/3"] = page("<h1>Große Reise</h1><b>£3.25</b>")
    console.run()
    sign_in(tab, console, "/sites/shop/items?sort=price&desc=1")
    assert "Book 12" in tab.locator(".items tbody tr").first.inner_text()
    sign_in(tab, console, "/sites/shop/items?q=GROSSE&show=changed")
    press(tab, "Open")
    see(tab, ".events tr", re.compile(r"changed\s+title\s+Book 3\s*Große Reise"))
    tab.get_by_text("Show the page").click()
    tab.frame_locator("iframe").get_by_text("Große Reise").wait_for()
    press(tab, "Health")
    press(tab, "Undo the last run…")
    press(tab, "Undo it")
    see(tab, ".notice", "1 item restored")


def test_a_run_on_scrapyd_is_followed_stopped_and_resumed(project, web, serve, tab, tmp_path_factory):
    pytest.importorskip("scrapyd")
    web.stock(range(60), per_page=60, seconds=0.5)
    project.site(BOOKS, concurrency=1)
    port = free_port()
    folder = tmp_path_factory.mktemp("scrapyd")
    (folder / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\n")
    copy_checkout(project.folder)
    target = f"[deploy:east]\nurl = http://127.0.0.1:{port}/\nproject = sitewright\n"
    project.write("scrapy.cfg", f"[settings]\ndefault = crawler.settings\n{target}")
    env = project.env | {"PYTHONPATH": str(ROOT), "TMPDIR": str(folder)}
    with serving([sys.executable, "-m", "scrapyd", "--pidfile="], port, cwd=folder, env=env):
        scrapyd_deploy(project, "east")
        sign_in(tab, serve("--scrapyd"), "/sites/shop")
        press(tab, "Make the first run")
        see(tab, "#heading", "of 61 pages")
        press(tab, "Stop shop")
        see(tab, "#heading .outcome", "interrupted")
        web.stock(range(60), per_page=60)
        press(tab, "Resume the run")
        see(tab, "#heading .outcome", "ok")
        press(tab, "events and log")
        see(tab, "pre", "export shop")
        assert tab.get_by_text("on request, on east").count() == 2 and len(project.stored()) == 60


def test_it_works_behind_an_https_proxy(shop, web, tab, tmp_path):
    web.stock(range(3))
    shop.write()
    port = free_port()
    pem = certificate(tmp_path / "proxy.pem")
    paths = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "conf").write_text(f"""
        daemon off; master_process off; pid {tmp_path}/pid; events {{}}
        http {{
            {paths} access_log off;
            server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};
                location / {{ proxy_pass {shop.console.url}; proxy_set_header Host $http_host; }}
            }}
        }}""")
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    with serving([need("nginx"), "-e", tmp_path / "errors", "-c", tmp_path / "conf"], port):
        tab.goto(f"https://127.0.0.1:{port}/sites/{shop.name}/file")
        tab.get_by_label("Token").fill(shop.console.token)
        press(tab, "Sign in")
        press(tab, "Save")
        see(tab, ".notice", "Saved")
        assert [cookie["secure"] for cookie in tab.context.cookies()] == [True]
        press(tab, f"Run now: {shop.name}")
        see(tab, "#heading .outcome", "ok")
        press(tab, "Items 3")
        press(tab, "Open")
        tab.get_by_text("Show the page").click()
        tab.frame_locator("iframe").get_by_text("Book").wait_for()
        press(tab, "Sign out")
        see(tab, "h1", "Sign in")
    assert not tab.context.cookies() and all(url.startswith(f"https://127.0.0.1:{port}/") for url in asked)


def test_downloads_open_in_libreoffice_with_text_as_text(shop, web, tab, tmp_path):
    names = ["=1+1", "Große Straße; 東京", 'a "quoted", comma', "007"]
    web["/"] = data([{"name": name, "price": 1234.5 + at} for at, name in enumerate(names)])
    shop.write(
        "start: URL/\npages: {p: {rows: {jmes: '[*]'}, fields: {name: {jmes: name}, price: {jmes: price, type: float}}}}"
    )
    shop.run()
    shop.open("/items")
    for ending in ("csv", "xlsx"):
        with tab.expect_download() as download:
            press(tab, ending.upper())
        download.value.save_as(tmp_path / f"{ending}.{ending}")
    office = [need("soffice"), f"-env:UserInstallation=file://{tmp_path}/profile", "--headless", "--convert-to", "fods"]
    # Commas, double quotes and UTF-8: the answers to its import dialog, which it does not show without a screen.
    for arguments in (["--infilter=CSV:44,34,76", "csv.csv"], ["xlsx.xlsx"]):
        subprocess.run([*office, *arguments], cwd=tmp_path, check=True, capture_output=True)
    sheets = {ending: cells_of(tmp_path / f"{ending}.fods") for ending in ("csv", "xlsx")}
    assert [row[0] for row in sheets["xlsx"]] == [("string", name) for name in names]
    assert [row[0] for row in sheets["csv"][:3]] == [("string", name) for name in ("'=1+1", *names[1:3])]
    for rows in sheets.values():
        assert [row[1] for row in rows] == [("float", f"{1234.5 + at}") for at in range(4)]


def cells_of(path):
    """The type and text of each cell, under the headings. None may be a formula."""
    assert "table:formula" not in path.read_text()
    kind = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
    rows = ElementTree.parse(path).findall(".//{*}table-row")[1:5]
    return [[(cell.get(kind), "".join(cell.itertext()).strip()) for cell in row] for row in rows]
