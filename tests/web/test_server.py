import json
import socket

import pytest

from coarsefit import limits
from tests.support import EXAMPLES, ROOT

GOOD = {
    "workshop/figures": {"mode": "count", "markers": [2, 2, 4]},
    "workshop/merge": {"markers": [2, 2, 4]},
    "workshop/route": {"mode": "alarm", "pair": "01", "cell": 1},
    "workshop/answer": {
        "mode": "alarm",
        "markers": [2, 6],
        "routes": {},
        "erased": [2, 2, 4],
        "estimate": "0.1",
        "alarm": "0.2",
    },
    "workshop/people": {"sizes": [20], "share": "0.2"},
    "workshop/sandbox": {"routes": {"0": "A", "1": "B"}, "pools": 9, "rate": "1/2", "seed": 1},
}
ODD = [
    None,
    True,
    -1,
    1e308,
    "1e999999999",
    "\ud800",
    "9" * 5000,
    [],
    [[]],
    [9, 9, 9],
    {"": {}},
    {"a": "A", "bb": "B"},
]


@pytest.mark.parametrize("path", GOOD)
def test_malformed_requests_never_get_a_500(client, path):
    assert client.post(f"/api/{path}", json=GOOD[path]).status_code == 200
    for body in (b"", b"{", b"[]", b"\xff\xfe", b"[" * 50_000, b"{}"):
        assert client.post(f"/api/{path}", content=body).status_code == 422
    for name in GOOD[path]:
        for value in ODD:
            assert client.post(
                f"/api/{path}", content=json.dumps(GOOD[path] | {name: value})
            ).status_code in (200, 422), (name, value)
    assert client.post(f"/api/{path}", content=b" " * 200_000).status_code == 413


def test_other_hosts_and_origins_are_refused(client):
    assert client.get("/workshop").status_code == 200
    assert client.get("/workshop", headers={"host": "elsewhere.invalid"}).status_code == 400
    for headers in (
        {"origin": "http://elsewhere.invalid"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ):
        assert client.post("/api/tasks", json={}, headers=headers).status_code == 403


def test_an_upload_past_the_limit_is_refused_unread(client):
    with socket.create_connection((client.base_url.host, client.base_url.port)) as line:
        line.sendall(
            "POST /api/analyze/review HTTP/1.1\r\nHost: localhost\r\nContent-Length: "
            f"{2 * limits.UPLOAD_BYTES}\r\n\r\n".encode()
        )
        assert line.recv(100).startswith(b"HTTP/1.1 413")


def test_a_port_in_use(run, client):
    ran = run(f"serve --no-browser --port {client.base_url.port}")
    assert (ran.status, "already in use" in ran.err) == (2, True)


def test_the_pages_examples_are_the_projects():
    for copy in (ROOT / "src/coarsefit/web/static/examples").iterdir():
        assert copy.read_bytes() == (EXAMPLES / copy.name).read_bytes()
