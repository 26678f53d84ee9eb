"""`steps`, `more`, `scroll` and shadow roots, in a real Chromium."""

import pytest
from support.peers import in_turn, reasons
from support.project import values
from support.servers import need
from support.web import Answer, data, page

pytest.importorskip("scrapy_playwright")

ADD = "const add = text => list.insertAdjacentHTML('beforeend', `<li>${text}</li>`);"


@pytest.fixture(autouse=True)
def _chromium():
    need("chromium")


def scripted(body, script):
    return page(f"{body}<script>{ADD}{script}</script>")


def site(project, **renders):
    """A page type, with a start page of its own, for each way of rendering."""
    starts = ", ".join(f"{{url: URL/{name}, page: {name}}}" for name in renders)
    pages = "".join(
        f"\n  {name}: {{render: {render}, rows: li, fields: {{h: li}}}}" for name, render in renders.items()
    )
    project.site(f"start: [{starts}]\npages:{pages}", retries=0, timeout=10)


def test_steps_and_buttons_for_more(project, web):
    web["/api"] = in_turn(*(data(f"posted {n}") for n in range(3)), data(None))
    web["/search"] = scripted(
        "<input id=q><select id=size hidden><option>S<option value=l>Large</select><button id=go>Go</button><ul id=list></ul>"
        "<button id=more>More</button><div style='position:fixed; inset:0'>We use cookies</div>",
        "go.onclick = () => setTimeout(add, 99, `${q.value} ${size.value}`);"
        "more.onclick = () => fetch('/api', {method: 'POST'}).then(answer => answer.json()).then(text => text && add(text))",
    )
    web["/paged"] = scripted(
        "<ul id=list><li>page 0</li></ul><button id=more>Next</button>",
        "let n = 0; more.onclick = () => { list.firstChild.textContent = `page ${++n}`; more.disabled = n == 2 }",
    )
    steps = "[{fill: {'#q': lamp}}, {select: {'#size': Large}}, {click: 'button:contains(\"Go\")'}, {wait_for: li}]"
    site(project, search=f"{{steps: {steps}, more: '#more'}}", paged="{more: '#more'}")
    assert values(project.crawl(), "h") == ["lamp l", "page 0", "page 1", "page 2", "posted 0", "posted 1", "posted 2"]


def test_a_list_that_could_not_load_more_is_not_taken_for_whole(project, web):
    web["/api"] = Answer("", 500)
    web["/broken"] = scripted(
        "<li>a</li><button>More</button>", "document.querySelector('button').onclick = () => fetch('/api')"
    )
    web["/leaves"] = page("<li>a</li><a href=/broken>More</a>")
    site(project, broken="{more: button}", leaves="{more: a}")
    assert project.crawl(exits=1) == []
    assert "HTTP 500" in reasons(project)["broken"] and "`next`" in reasons(project)["leaves"]


def test_scrolling_misses_no_row(project, web):
    web["/reused"] = scripted(
        "<div id=box style='height:300px; overflow:auto'><ul id=list style='height:2000px; position:relative'></ul></div>",
        """for (let n = 0; n < 5; n++) add('');
        const draw = () => [...list.children].forEach((row, at) => { const n = Math.min(Math.floor(box.scrollTop / 100), 15) + at;
            row.textContent = `reused ${n}`; row.style = `position:absolute; top:${n * 100}px` });
        box.onscroll = () => setTimeout(draw, 80); draw()""",
    )
    web["/lazy"] = scripted(
        "<style>li {height: 900px}</style><ul id=list></ul>",
        """for (let n = 0; n < 5; n++) add('Loading');
        [...list.children].forEach((row, n) => new IntersectionObserver(([seen]) => {
            if (seen.isIntersecting) row.textContent = `lazy ${n}` }).observe(row))""",
    )
    site(project, reused="{scroll: 1}", lazy="{scroll: 1}")
    assert values(project.crawl(), "h") == sorted([f"lazy {n}" for n in range(5)] + [f"reused {n}" for n in range(20)])


def test_open_shadow_roots_are_read_as_they_are_drawn(project, web):
    web["/parts"] = scripted(
        "<x-list></x-list>",
        """function Map() {}
        const root = document.querySelector('x-list').attachShadow({mode: 'open'});
        root.innerHTML = '<li><x-price>19</x-price></li>';
        root.querySelector('x-price').attachShadow({mode: 'open'}).innerHTML = '<style>b {}</style>&lt;$<slot>0</slot>.99'""",
    )
    site(project, parts="{wait_for: li}")
    assert values(project.crawl(), "h") == ["<$19.99"]


def test_a_login_form_that_a_script_draws_and_whose_token_is_in_local_storage(project, web):
    web["/session"] = lambda request: data("t0k" if request.body == b"ann open-sesame" else None)
    web["/api"] = lambda request: data(f"for {request.headers['X-Token']}")
    web["/login"] = scripted(
        "<div id=app></div>",
        """app.innerHTML = '<input id=user><input name=pw type=password><button>Show</button><button id=go>Sign in</button>';
        go.onclick = () => fetch('/session', {method: 'POST', body: `${user.value} ${app.children[1].value}`})
            .then(answer => answer.json()).then(token => { localStorage.token = token; app.innerHTML = 'Welcome' })""",
    )
    web["/"] = scripted(
        "<ul id=list></ul>",
        "fetch('/api', {headers: {'X-Token': localStorage.token}}).then(answer => answer.json()).then(add)",
    )
    project.site("""
        start: URL/
        login: {url: URL/login, render: true, form: {user: ann, pw: open-sesame}}
        pages: {p: {render: true, fields: {h: li}}}
    """)
    assert values(project.crawl(), "h") == ["for t0k"]


def test_a_press_neither_loses_rows_that_it_replaces_nor_doubles_those_that_it_draws_again(project, web):
    body = "<ul id=list></ul><button id=more>More</button>"
    press = "let n = 0; (more.onclick = () => { more.disabled = ++n == 3; draw() })()"
    web["/days"] = scripted(body, f"function draw() {{ add(''); [...list.children].forEach((row, at) => row.textContent = `day ${{n}}.${{at}}`) }} {press}")  # fmt: skip
    web["/ages"] = scripted(body, f"function draw() {{ list.innerHTML = ''; for (let at = 0; at < n; at++) add(`<a href=/${{at}}>post ${{at}}</a>, ${{n}} s ago`) }} {press}")  # fmt: skip
    site(project, days="{more: '#more'}", ages="{more: '#more'}")
    days = [f"day {n}.{at}" for n in (1, 2, 3) for at in range(n)]
    assert values(project.crawl(), "h") == days + [f"post {at}, 3 s ago" for at in range(3)]


def test_elements_stay_where_a_script_put_them_though_markup_could_not(project, web):
    web["/"] = scripted(
        "",
        """const make = (name, ...children) => { const one = document.createElement(name); one.append(...children); return one };
        const row = (...parts) => Object.assign(make(...parts), {className: 'row'}), cell = n => make('td', make('b', n));
        document.body.append(
            row('p', make('div', make('b', 1))), row('a', make('a', make('b', 2))), row('h2', make('h3', make('b', 3))),
            make('ul', row('li', make('li', make('b', 4)))), make('div', row('tr', cell(5))),
            make('table', make('tbody', row('app-row', cell(6)), row('tr', make('app-cell', cell(7))))),
            make('table', row('tr', cell(8))))""",
    )
    project.site("start: URL/\npages: {p: {render: true, rows: .row, fields: {n: 'div b, a b, h3 b, li b, td > b'}}}")
    assert values(project.crawl(), "n") == list("12345678")
