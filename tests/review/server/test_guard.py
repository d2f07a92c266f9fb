import pytest
import requests
from starlette.responses import JSONResponse
from starlette.routing import Route

from tablelink.common.errors import InputError, JobError
from tablelink.review.server.app import MAX_BODY_BYTES, create_app, listen
from tablelink.review.server.guard import Access

OTHER = "https://other.example"
REFINE = "http://localhost:3333"


@pytest.fixture(scope="module")
def url(serving):
    async def count(request):
        if (body := await request.body()) == b"bad":
            raise InputError("that is bad")
        return JSONResponse(len(body))

    paths = ["/run", "/reconcile", "/reconcile/suggest", "/reconciled"]
    routes = [Route(path, count, methods=["GET", "POST"]) for path in paths]
    access = Access(("Desk.example",), ("https://refine.example/",))
    with serving(create_app(routes, access)) as url:
        yield url


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:1", 200),
        ("desk.example", 200),
        ("rebound.example:1", 403),
        ("localhost.rebound.example", 403),
        ("127.0.0.1.rebound.example", 403),
        ("[", 403),
    ],
)
@pytest.mark.parametrize("path", ["/run", "/reconcile"])
def test_only_the_servers_own_names_are_answered(url, path, host, status):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert requests.get(url + path, headers=headers).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": OTHER},
        {"Origin": "null"},
        {"Origin": REFINE},
        {"Origin": "https://refine.example"},
        {"Referer": f"{OTHER}/page"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_no_other_page_reads_or_changes_a_run(url, method, headers):
    for path in ("/run", "/reconciled"):
        response = requests.request(method, url + path, headers=headers)
        assert response.status_code == 403
        assert "Access-Control-Allow-Origin" not in response.headers


def test_a_link_opens_the_page_but_a_form_changes_nothing(url):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document", "Referer": OTHER}
    assert requests.get(f"{url}/run", headers=headers).headers["X-Frame-Options"] == "DENY"
    assert requests.get(f"{url}/run", headers=headers).ok
    assert requests.post(f"{url}/run", headers=headers).status_code == 403
    assert requests.post(f"{url}/run", headers={"Origin": url}).ok


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [
        (REFINE, True),
        ("http://127.0.0.1:3333", True),
        ("https://refine.example", True),
        ("http://refine.example", False),
        ("http://localhost.other.example", False),
        (OTHER, False),
        ("null", False),
    ],
)
def test_the_kb_is_shared_with_local_and_named_pages_only(url, origin, allowed):
    cors = requests.post(f"{url}/reconcile", headers={"Origin": origin})
    assert cors.headers.get("Access-Control-Allow-Origin") == (origin if allowed else None)
    jsonp = requests.get(f"{url}/reconcile/suggest?callback=f", headers={"Referer": f"{origin}/a"})
    assert (cors.ok, jsonp.ok) == (allowed, allowed)


def test_jsonp_is_refused_to_a_page_that_hides_where_it_is(url):
    assert requests.get(f"{url}/reconcile?callback=f").status_code == 403


def test_a_body_is_limited_whether_or_not_it_says_its_length(url):
    assert requests.post(f"{url}/run", b"x" * MAX_BODY_BYTES).json() == MAX_BODY_BYTES
    assert requests.post(f"{url}/run", b"x" * (MAX_BODY_BYTES + 1)).status_code == 413
    assert requests.post(f"{url}/run", iter([b"x" * MAX_BODY_BYTES, b"x"])).status_code == 413


def test_errors_are_one_line_of_json(url):
    response = requests.post(f"{url}/run", b"bad")
    assert (response.status_code, response.json()["message"]) == (400, "that is bad")


def test_a_port_in_use_is_named(url):
    with pytest.raises(JobError, match="already in use; give another --host or --port"):
        listen("127.0.0.1", int(url.rpartition(":")[2]))
