"""Each recipe of docs/apis.md and docs/lists.md, as it is printed, against an API on loopback."""

import json
from urllib.parse import parse_qsl

import pytest
from support.recipes import crawler_of, recipes_of, untested
from support.web import Answer, data

RECIPES = recipes_of("apis.md", "lists.md")


@pytest.fixture
def crawl(project):
    return crawler_of(RECIPES, project)


def page_of(rows, request, size=5):
    return rows[(int(request.query.get("page", 1)) - 1) * size :][:size]


def test_every_recipe_has_a_test():
    assert untested(RECIPES, __file__) == ["sites/_council.yaml"]


def test_a_list_that_falls_short_of_its_total(crawl, project, web):
    boats = [{"id": n, "name": f"Boat {n}"} for n in range(20)]
    web["/api/boats"] = lambda request: data({"total": 44, "results": page_of(boats, request)})
    assert len(crawl("boats", "id", "name", exits=3)) == 20
    assert "it has 20 rows of a stated 44" in project.output


def test_oauth2(crawl, project, web):
    uses = {}

    def issue(request):
        assert dict(parse_qsl(request.body.decode()))["client_secret"] == "low-tide-at-noon"
        token = f"Qm4Zt8Lw2Xv6Rb{len(uses)}"
        uses[f"Bearer {token}"] = 2
        return data({"access_token": token, "expires_in": 3600})

    def orders(request):
        if not uses.get(request.headers["Authorization"]):
            return Answer(status=401)
        uses[request.headers["Authorization"]] -= 1
        number = int(request.query.get("page", 1))
        return data({"results": [{"id": number}], "next": f"?page={number + 1}" if number < 3 else None})

    web["/oauth/token"], web["/api/orders"] = issue, orders
    project.env["CLIENT_SECRET"] = "low-tide-at-noon"
    assert crawl("orders", "id") == [(1,), (2,), (3,)]


def test_graphql(crawl, web):
    def answer(request):
        asked = json.loads(request.body)
        assert "products(first: 100, after: $after) { nodes { id title }" in asked["query"]
        at = int(asked.get("variables", {}).get("after", "c0")[1:])
        nodes = [{"id": n, "title": "Lamp"} for n in range(7)[at : at + 3]]
        return data(
            {"data": {"products": {"nodes": nodes, "pageInfo": {"hasNextPage": at < 6, "endCursor": f"c{at + 3}"}}}}
        )

    web["/graphql"] = answer
    assert crawl("products", "id", "title") == [(n, "Lamp") for n in range(7)]


def test_arcgis(crawl, web):
    def answer(request):
        ids = range(11)[int(request.query.get("resultOffset", 0)) :]
        features = [{"attributes": {"OBJECTID": n}, "geometry": {"x": 1.5, "y": n}} for n in ids[:4]]
        return data({"features": features} | ({"exceededTransferLimit": True} if len(ids) > 4 else {}))

    web["/arcgis/rest/services/Water/FeatureServer/0/query"] = answer
    assert crawl("hydrants", "id", "x", "y") == [(n, 1.5, n) for n in range(11)]


def test_a_search_with_a_cap(crawl, web):
    days = [f"2024-{month:02}-{day:02}" for month in (1, 3) for day in range(1, 9)]

    def answer(request):
        hits = [{"number": day} for day in days if request.query["from"] <= day <= request.query["to"]]
        return data({"total": len(hits), "hits": page_of(hits[:10], request)})

    web["/api/permits"] = answer
    assert crawl("permits", "number") == [(day,) for day in days]


def test_a_store_locator(crawl, web):
    stores = [{"id": 1, "name": "Ghent", "lat": 51.05}, {"id": 2, "name": "Mons", "lat": 50.75}]

    def answer(request):
        return data({"stores": [store for store in stores if abs(store["lat"] - float(request.query["lat"])) < 0.3]})

    web["/api/stores"] = answer
    assert crawl("stores", "id", "name") == [(1, "Ghent"), (2, "Mons")]
    assert len(web.seen()) == 9


def test_one_platform(crawl, web):
    events = [{"EventId": n, "EventBodyName": "Council"} for n in range(6)]
    web["/v1/oakland/events"] = lambda request: data(page_of(events, request))
    assert crawl("oakland", "council", "id", "body") == [("oakland", n, "Council") for n in range(6)]
