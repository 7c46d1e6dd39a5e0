import re

import pytest

from keras_ad import InputError, serve
from keras_ad.serving.app.api import STATIC
from keras_ad.serving.app.serve import bound

TOKEN = "0123456789abcdef"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9999", "Origin": "http://localhost:9999"}, 200),
        ({"Host": "[::1]:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example:8000"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_sites_are_refused(run, start, headers, status):
    response = start(run).client.get("/api/cases", headers=headers)
    assert response.status_code == status
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_with_a_token_every_route_needs_it(run, start):
    client = start(run, token=TOKEN).client
    assert all(client.get(path).status_code == 200 for path in ("/", "/docs", "/static/main.js"))
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            assert operation["description"]
            response = client.request(method, path, headers={"Authorization": "Bearer wrong"})
            assert response.status_code == 401
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "lab.example"}
    assert client.get("/api/cases", headers=right).json() == []


def test_only_a_cases_pictures_are_given(run, start, scan):
    served = start(run)
    url = served.accepted(scan)
    assert served.client.get(f"{url}/pictures/qc.jpg").status_code == 404
    assert served.client.get(f"{url}/pictures/T1.nii.gz").status_code == 422


def test_the_page_names_no_other_host_and_writes_no_markup():
    for file in [*STATIC.glob("*.html"), *STATIC.glob("*.css"), *STATIC.glob("*.js")]:
        assert not re.search("https?://|innerHTML|insertAdjacentHTML", file.read_text()), file


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"token": "short"}, "16 or more"),
        ({"threshold": 80}, "Give a probability"),
        ({"queue": 0}, "1 or more"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        serve(tmp_path, **arguments)


def test_a_taken_port_is_named(run, tmp_path):
    with bound("127.0.0.1", 0) as taken, pytest.raises(InputError, match="another --port"):
        serve(run, cases=tmp_path / "cases", port=taken.getsockname()[1])
    assert not (tmp_path / "cases").exists()
