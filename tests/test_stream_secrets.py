"""A stream's password is shown nowhere, and sent only to a certificate that is trusted."""

import ssl
import string
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from urllib.request import parse_http_list, parse_keqv_list

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import card, read_frames, write_video
from scenes import facestream
from servers import PASSWORD, USER, RtspServer, free_port, http_server, self_signed

from stream.core.errors import FacestreamError
from stream.media.sources import open_source, source_name
from stream.running import Job

WITH_A_SECRET = [
    "rtsp://admin:{}@cam/live",
    "rtsp://admin:x{}",
    "rtsp://admin;{}@cam/live",
    "rtsp://cam/{}",
    "rtsp://cam:554/admin/{}/stream1",
    "rtsps://cam:7441/{}?enableSrtp",
    "http://cam/video?u=admin&p={}",
    "http://cam/video?code={}&channel=1",
    "http://cam/video?{}",
    "rtsp://cam/user=a_password={}_channel=1_stream=0.sdp",
    "rtsp://cam/live;pwd={};ch=2",
    "rtsp:/admin:{}@cam/live",
    "rtsp//admin:{}@cam/live",
    "rtsp:admin:{}@cam",
    "rtsp;//admin:{}@cam",
    " rtsp://admin:{}@cam",
    "admin:{}@cam/live",
    "://admin:{}@cam/live",
    "cam/video.cgi?user=admin&pwd={}",
    "cam:554/{}/stream",
]
SECRETS = st.text(string.ascii_letters + string.digits + "_-.!$", max_size=12).map("Qz{}xj7".format)


@given(st.sampled_from(WITH_A_SECRET), SECRETS | st.sampled_from(["hunter2", "secret", "12345"]))
def test_no_name_holds_a_secret(address, secret):
    name = source_name(address.format(secret))
    assert secret[:4] not in name and secret[-4:] not in name and "Qz" not in name


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://cam:554/Streaming/Channels/101?transportmode=unicast",
        "rtsp://admin@cam/cam/realmonitor?channel=1&subtype=0",
        "rtsp://cam/h264Preview_01_main",
        "rtsp://cam/axis-media/media.amp?videocodec=h264&resolution=1280x720",
        "http://cam:8080/?action=stream",
        "rtsp://cam:8554/front_door",
    ],
)
def test_what_cameras_commonly_use_is_shown(address):
    assert source_name(address) == address


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://cam/user=a_password=b_channel={}",
        "rtsp://cam/user=a&password=b&channel={}",
        "rtsps://cam:7441/Jq8vXk2mWz{}",
        "http://cam/video?p={}",
        "srt://cam:9000?streamid=read:room{}",
    ],
)
def test_two_cameras_never_share_a_name(address):
    assert source_name(address.format(1)) != source_name(address.format(2))


def test_nor_do_two_that_differ_only_in_their_passwords():
    job = Job(["rtsp://a:one@cam/live", "rtsp://a:other@cam/live"])
    assert [each.title for each in job.cameras] == ["rtsp://a@cam/live", "rtsp://a@cam/live (2)"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "{}"],
        ["run", "door={}", "0"],
        ["serve", "{}", "--port", "0"],
        ["enrol", "{}", "--name", "Ada"],
        ["detect", "{}", "--csv", "a.csv"],
        ["redact", "{}", "--output", "a.mp4"],
        ["trust", "{}"],
        ["{}"],
        ["cameras", "{}"],
        ["find", "{}", "."],
    ],
    ids=" ".join,
)
def test_a_mistyped_address_is_refused_without_its_password(here, arguments):
    address = f"rtsp:/admin:{PASSWORD}@127.0.0.1:{free_port()}/live"
    done = facestream(*(each.format(address) for each in arguments), fails=True, timeout=60)
    assert PASSWORD not in done.stdout + done.stderr


def signed_as(name, folder):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*self_signed(folder, name))
    return context


@pytest.fixture
def https(tmp_path):
    """Starts a server with a certificate of that name. `asked` gets each request's headers."""
    content, port = Path(write_video(tmp_path / "a.mkv")).read_bytes(), free_port()

    def answer(request):
        server.asked.append(request.headers)
        request.send_response(200)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    def server(name):
        return http_server(answer, signed_as(name, tmp_path), port)

    server.asked, server.url = [], f"https://{USER}:{PASSWORD}@127.0.0.1:{port}/video"
    return server


def test_https_is_asked_nothing_until_its_certificate_is_trusted(https):
    with https("IPC") as host:
        with pytest.raises(FacestreamError, match=f"run `facestream trust https://{host}`"):
            open_source(https.url)
        assert "fingerprint" in facestream("trust", f"https://{host}").stdout
        assert not https.asked
        assert len(read_frames(https.url)) == 10
    https.asked.clear()
    with https("IPC"):  # The same name, with another key.
        with pytest.raises(FacestreamError, match="has changed"):
            open_source(https.url)
        assert not https.asked
        facestream("trust", https.url, "--any")
        assert len(read_frames(https.url)) == 10


def test_an_authority_of_ones_own_is_trusted_for_the_right_name_only(https, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "localhost.crt"))
    with https("localhost"):
        assert len(read_frames(https.url.replace("127.0.0.1", "localhost"))) == 10
        with pytest.raises(FacestreamError, match="not trusted"):
            open_source(https.url)


def test_each_part_of_a_playlist_is_checked(tmp_path):
    segment, asked_elsewhere = Path(write_video(tmp_path / "a.ts")).read_bytes(), []

    def answer(request):
        is_known = request.headers["Authorization"] == f"Basic {b64encode(b'me:p/w').decode()}"
        place = f"https://{elsewhere}/" * ("away" in request.path)
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{place}a.ts\n#EXT-X-ENDLIST\n"
        request.send_response(200 if is_known else 401)
        request.send_header("WWW-Authenticate", 'Basic realm="camera"')
        request.end_headers()
        request.wfile.write(is_known * (segment if ".ts" in request.path else playlist.encode()))

    with (
        http_server(answer, signed_as("IPC", tmp_path)) as host,
        http_server(asked_elsewhere.append, signed_as("Other", tmp_path)) as elsewhere,
    ):
        with pytest.raises(FacestreamError, match=f"trust https://{host}"):
            open_source(f"https://me:p%2Fw@{host}/index.m3u8")
        facestream("trust", f"https://{host}")
        assert len(read_frames(f"https://me:p%2Fw@{host}/index.m3u8")) == 10
        with pytest.raises(FacestreamError, match="wrong user name"):
            open_source(f"https://me:other@{host}/index.m3u8")
        with pytest.raises(FacestreamError, match=f"trust https://{elsewhere}"):
            open_source(f"https://me:p%2Fw@{host}/away.m3u8")
    assert not asked_elsewhere


def test_rtsps_too(tmp_path):
    certificate, key = map(str, self_signed(tmp_path))
    host = f"127.0.0.1:{free_port()}"
    secure = {"rtspsAddress": host, "rtspServerCert": certificate, "rtspServerKey": key}
    with RtspServer(tmp_path, rtspEncryption="optional", **secure) as server:
        server.start([card()])
        url = f"rtsps://{USER}:{PASSWORD}@{host}/door"
        with pytest.raises(FacestreamError, match=f"facestream trust rtsps://{host}"):
            open_source(url)
        facestream("trust", url)
        with open_source(url) as source:
            assert next(filter(None, source)).width == 160


def test_a_digest_with_sha_256(tmp_path):
    content = Path(write_video(tmp_path / "a.mkv")).read_bytes()

    def digest(*parts):
        return sha256(":".join(parts).encode()).hexdigest()

    def answer(request):
        said = parse_keqv_list(parse_http_list(request.headers.get("Authorization", "")[7:]))
        nonces = "n", said.get("nc", ""), said.get("cnonce", ""), "auth"
        right = digest(digest(USER, "r", PASSWORD), *nonces, digest("GET", request.path))
        is_right = said.get("response") == right
        request.send_response(200 if is_right else 401)
        challenge = 'Digest realm="r", nonce="n", qop="auth", algorithm=SHA-256'
        request.send_header("WWW-Authenticate", challenge)
        request.send_header("Content-Length", str(len(content) * is_right))
        request.end_headers()
        request.wfile.write(content * is_right)

    with http_server(answer) as host:
        url = f"http://{USER}:{PASSWORD}@{host}/video"
        if av.__version__.startswith("18."):
            with pytest.raises(FacestreamError, match="PyAV 19"):
                open_source(url)
        else:
            assert len(read_frames(url)) == 10
