"""Who may ask the service, and what it refuses. DeepStack's API is here too."""

import io
import re
import socket

import cv2
import numpy as np
import pytest
import requests
from deepstack.core import DeepstackException, DeepstackFace
from PIL import Image
from scenes import photo_path, picture
from serving import TOKEN, Service

from stream.service.uploads import MOST_BYTES


@pytest.fixture(scope="module")
def service(tmp_path_factory, gallery):
    with Service(tmp_path_factory.mktemp("service"), gallery=gallery) as service:
        yield service


@pytest.fixture
def browser(service):
    """It has followed the link, and holds the cookie."""
    session = requests.Session()
    assert session.get(f"{service.url}/people?token={TOKEN}").url == f"{service.url}/people"
    return session


def jpeg(*placed):
    return cv2.imencode(".jpg", picture(*placed))[1].tobytes()


def deepstack(service, path, status=200, files=None, **fields):
    url = f"{service.url}/v1/vision/face{path}"
    response = requests.post(url, data={"api_key": TOKEN, **fields}, files=files)
    assert response.status_code == status, response.text
    return response.json()


def test_everything_but_health_needs_the_token(service):
    described = service.get("/openapi.json")["paths"]
    calls = [(method, path) for path, methods in described.items() for method in methods]
    calls += [("get", p) for p in ("/", "/visits", "/review", "/people", "/openapi.json", "/x")]
    assert len(calls) > 30
    for method, path in [*calls, ("post", "/search")]:
        for headers in (
            {},
            {"Authorization": "Bearer wröng".encode()},
            {"Authorization": "Basic !"},
        ):
            url = service.url + re.sub("{.*?}", "x", path)
            status = requests.request(method, url, headers=headers).status_code
            assert status == (200 if path == "/health" else 401), (method, path)


def test_it_listens_on_loopback_and_never_prints_a_token_that_it_was_given(service):
    assert service.url.startswith("http://127.0.0.1:") and TOKEN not in service.messages


@pytest.mark.parametrize(
    ("method", "headers", "is_allowed"),
    [
        ("GET", {}, True),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, True),
        ("GET", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, False),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, False),
        ("GET", {"Origin": "http://127.0.0.1:1"}, False),
        ("POST", {"Sec-Fetch-Site": "same-origin"}, True),
        ("POST", {"X-Facestream-Page": "1"}, True),
        ("POST", {}, False),
        ("POST", {"Origin": "null"}, False),
        ("POST", {"Origin": "http://127.0.0.1:1", "X-Facestream-Page": "1"}, False),
        ("POST", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, False),
    ],
)
def test_the_cookie_serves_only_our_own_page(service, browser, method, headers, is_allowed):
    response = browser.request(method, f"{service.url}/api/people", headers=headers)
    assert (response.status_code != 403) == is_allowed
    assert "access-control-allow-origin" not in response.headers
    assert response.headers["cross-origin-resource-policy"] == "same-origin"


def test_the_cookie_is_not_the_token_and_does_not_open_deepstacks_api(service, browser):
    assert TOKEN not in str(browser.cookies)
    assert browser.post(f"{service.url}/v1/vision/face/list").status_code == 401


def test_a_link_with_the_token_never_leads_elsewhere(service):
    response = requests.get(f"{service.url}//127.0.0.1:1/?token={TOKEN}", allow_redirects=False)
    assert not response.headers["location"].startswith("//")


@pytest.mark.parametrize("path", ["/api/people", "/v1/vision/face/recognize"])
def test_too_large_an_upload_is_refused_before_it_is_sent(service, path):
    head = (
        f"POST {path}?token={TOKEN} HTTP/1.1\r\nHost: x\r\nContent-Length: {MOST_BYTES + 1}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", service.port), 20) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_too_many_photos_or_pixels_are_refused(service):
    Image.new("1", (9000, 9000)).save(huge := io.BytesIO(), "PNG")
    answer = deepstack(service, "/recognize", 413, {"image": ("huge.png", huge.getvalue())})
    assert answer["error"] == "huge.png: larger than the limit of 65 megapixels"
    files = [("photos", b"x")] * 51
    service.call("POST", "/api/people", 413, data={"name": "Ada"}, files=files)


@pytest.mark.parametrize(
    ("method", "path", "options", "status"),
    [
        ("GET", "/api/visits?day=soon", {}, 422),
        ("GET", "/api/visits?after=9999999999999999999999", {}, 400),
        ("GET", "/api/attendance.csv?day=0001-01-01", {}, 200),
        ("GET", "/visits?day=&person=&camera=", {}, 200),
        ("GET", "/api/visits/%00/face.jpg", {}, 404),
        ("GET", "/api/visits/..%2Fgallery/face.jpg", {}, 404),
        ("GET", "/people/nobody", {}, 404),
        ("POST", "/api/corrections", {"json": {"visits": ["v1"], "name": "Ada"}}, 400),
        ("POST", "/api/corrections", {"json": {"visits": ["v1"], "name": "\ud800"}}, 400),
        ("POST", "/api/corrections", {"data": b"{"}, 422),
        ("POST", "/api/people", {"data": {"name": "unknown"}, "files": {"photos": b"x"}}, 400),
        ("POST", "/api/search", {"files": {"photo": b""}}, 400),
    ],
)
def test_bad_input_gets_a_clear_answer(service, method, path, options, status):
    service.call(method, path, status, **options)
    assert "Traceback" not in service.messages


def test_deepstacks_own_client_registers_recognises_and_lists(service):
    client = DeepstackFace("127.0.0.1", service.port, api_key=TOKEN)
    scene = jpeg(("s10", 20), ("s1", 200), ("s12", 380))
    assert len(client.detect(scene)) == 3
    messages = [client.register("Ada", photo_path("s10", n).read_bytes()) for n in range(3)]
    assert messages == ["face added", "face updated", "face updated"]
    faces = sorted(client.recognize(scene), key=lambda face: face["x_min"])
    assert [face["userid"] for face in faces] == ["Ada", "s1", "unknown"]
    assert [round(face["confidence"], 1) for face in faces] == [1, 1, 0]
    assert all(0 <= face["x_min"] < face["x_max"] <= 480 for face in faces)
    assert client.get_registered_faces() == ["Ada", "s1", "s3"]
    for _ in range(2):
        assert deepstack(service, "/delete", userid="ada")["success"]
    assert "Ada" not in [face["userid"] for face in client.recognize(scene)]
    with pytest.raises(DeepstackException, match="401"):
        DeepstackFace("127.0.0.1", service.port, api_key="wrong").recognize(scene)


def test_a_client_without_a_key_gives_the_token_in_the_address(service):
    client = DeepstackFace(f"facestream:{TOKEN}@127.0.0.1", service.port)
    assert [face["userid"] for face in client.recognize(jpeg(("s3", 100)))] == ["s3"]


def test_match_keeps_two_people_under_every_clients_bar(service):
    def similarity(*pair):
        files = {f"image{n}": photo_path(*each).read_bytes() for n, each in enumerate(pair, 1)}
        return deepstack(service, "/match", files=files)["similarity"]

    assert similarity(("s3", 0), ("s3", 1)) > 0.9 > 0.4 > similarity(("s3", 0), ("s12", 1))


def test_deepstacks_errors_have_its_form(service):
    blank = cv2.imencode(".jpg", np.zeros((99, 99), np.uint8))[1].tobytes()
    assert deepstack(service, "/recognize", files={"image": blank})["predictions"] == []
    for path, files, fields, cause in [
        ("/register", {"image": blank}, {"userid": "Ada"}, "no face"),
        ("/register", {"image": blank}, {}, "userid not specified"),
        ("/recognize", {"image": b"junk"}, {}, "not a photo"),
        ("/recognize", None, {}, "no photo"),
        ("/", {"image": blank}, {"min_confidence": "45"}, "min_confidence"),
        ("/match", {"image1": blank}, {}, "two image files"),
    ]:
        answer = deepstack(service, path, 400, files, **fields)
        assert answer["success"] is False and cause in answer["error"]
