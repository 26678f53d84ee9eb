import pytest
from support.peers import BINARY
from support.sites import load
from support.web import Answer, page

from crawler.runs.dependencies import page_version, reading_id

SITE = """
start: {url: shop.example, data: {season: "${SEASON}"}}
login: {url: shop.example/in, form: {user: "${USER_NAME}", password: "${PASSWORD}"}}
http:
  delay: ${DELAY}
  headers: {Accept-Language: "${LANGUAGE}", Authorization: "Bearer ${KEY}"}
  cookies: {branch: "${BRANCH}", sessionid: "${SESSION}"}
pages:
  list: {rows: li, fields: {name: {css: b, process: [{call: tidy}]}}, detail: {css: a, page: item}}
  item: {fields: {price: {css: i, default: "${FALLBACK}"}}}
"""
VALUES = {"USER_NAME": "ann", "PASSWORD": "first-1", "DELAY": "1", "LANGUAGE": "en", "KEY": "key-one-1"}
VALUES |= {"BRANCH": "Leeds", "SESSION": "s1", "SEASON": "winter", "FALLBACK": "unpriced"}


@pytest.fixture
def versions(monkeypatch, tmp_path):
    def of(hook="value", **changed):
        (tmp_path / "hooks.py").write_text(f"def tidy(value):\n    return {hook}\n")
        for name, value in (VALUES | changed).items():
            monkeypatch.setenv(name, value)
        site = load(SITE, tmp_path).site
        return page_version(site, "item"), reading_id(site)

    return of


@pytest.mark.parametrize(
    "edit",
    [
        {"hook": "value * 2"},
        {"LANGUAGE": "de"},
        {"BRANCH": "York"},
        {"USER_NAME": "bob"},
        {"FALLBACK": "free"},
        {"SEASON": "summer"},
    ],
)
def test_what_may_change_a_pages_values_has_it_read_again(versions, edit):
    assert set(versions()).isdisjoint(versions(**edit))


def test_a_rotated_credential_or_another_delay_does_not(versions):
    assert versions() == versions(PASSWORD="second-2", KEY="key/two+2", SESSION="s2", DELAY="2")


def test_a_file_is_asked_for_again_when_a_watched_field_of_its_row_changes(project, web):
    def publish(*dates):
        web["/"] = page("".join(f'<li><b>{n}</b><i>{day}</i><a href="/{n}.bin">get</a>' for n, day in enumerate(dates)))
        web.pages |= {f"/{n}.bin": Answer(day.encode(), headers=BINARY) for n, day in enumerate(dates)}

    fields = "{name: b, date: i, file: {css: a, type: file}}"
    project.site(f"start: URL/\nincremental: {{watch: date}}\npages: {{p: {{rows: li, key: name, fields: {fields}}}}}")
    publish("May", "May")
    project.crawl()
    web.take_targets()
    publish("May", "August")
    assert {item["name"]: item["file"]["size"] for item in project.crawl()} == {"0": 3, "1": 6}
    assert web.take_targets() == ["/", "/1.bin"]
