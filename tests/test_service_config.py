"""The service's TOML file, and the zones in it."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream import FacestreamError
from stream.core.keys import key_of
from stream.core.zones import Zone
from stream.service.config import read_config

DOOR = '[cameras.door]\nsource = "rtsp://admin:s3cret@127.0.0.1/1"\n'


def read(here, text, *sources, **settings):
    (here / "etc").mkdir()
    (here / "etc/home.toml").write_text(text, "utf-8-sig")
    return read_config("etc/home.toml", sources, settings)


def test_a_camera_takes_the_shared_settings_unless_it_has_its_own(here, monkeypatch):
    monkeypatch.setenv("SECRET", "p@/ss")
    text = f"""log = "log.csv"\nmin_size = 30\nfalse_accept = 0.002\n{DOOR}
        [cameras.far]\nsource = "rtsp://a:${{SECRET}}@127.0.0.1/2"\nmin_size = 16
        [cameras.desk]\nsource = 0\nsize = "1280x720"\n"""
    config = read(here, text, "porch=1", min_size=40)
    door, far, desk, porch = config.cameras
    assert (door.settings.min_size, far.settings.min_size) == (40, 16)
    assert far.settings.false_accept == config.settings.false_accept == 0.002
    assert far.spec == "rtsp://a:p%40%2Fss@127.0.0.1/2"
    assert (desk.spec, desk.size, porch.title) == ("0", (1280, 720), "porch")
    assert (config.log, config.host) == ("etc/log.csv", "127.0.0.1")
    assert "s3cret" not in repr(config)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot = 80", "prot: no such key; did you mean port?"),
        ('port = "80"', "port: must be a whole number"),
        ("port = 70000", "port: must be from 0 to 65535"),
        ("keep_days = nan", "keep_days: must be from"),
        ("false_accept = 5", "false_accept: is 5; give a share"),
        ('mqtt = "http://a:s3cret@127.0.0.1"', "mqtt: is not like"),
        ('mqtt = "mqtt://a:12/s3cret@127.0.0.1"', "mqtt: is not like"),
        ('webhooks = ["s3cret"]', "webhooks: is not like"),
        ("[[cameras]]", "cameras: must be tables"),
        ('[cameras]\ndoor = "rtsp://a:s3cret@127.0.0.1"', "cameras.door: must be a table"),
        ("[cameras.door]", "cameras.door.source: is missing"),
        ('[cameras.door]\nsource = "a:s3cret@127.0.0.1"', "cameras.door.source: .* not an address"),
        ('[cameras.door]\nsource = "${NOT_SET}"', r"cameras.door.source: \$NOT_SET is not set"),
        (DOOR + "min-size = 30", "cameras.door.min-size: no such key; did you mean min_size?"),
        (DOOR + "min_size = 3", "cameras.door.min_size: is 3; the least is 16"),
        (DOOR + "min_size = true", "cameras.door.min_size: must be a whole number"),
        (DOOR + 'size = "big"', "cameras.door.size: 'big' is not like"),
        (DOOR + "ignore = [[0, 0, 640, 480]]", "cameras.door.ignore: a zone is"),
        (DOOR + "ignore = [0, 0, 1, 1]", "cameras.door.ignore: a zone is"),
        (DOOR + DOOR, "is not TOML: .*line 3"),
    ],
)
def test_a_mistake_is_reported_with_its_key_and_without_a_password(here, text, message):
    with pytest.raises(FacestreamError, match=f"^etc/home.toml: {message}") as raised:
        read(here, text)
    assert "s3cret" not in str(raised.value)


POINTS = st.tuples(st.integers(0, 100), st.integers(0, 100))


@given(st.lists(POINTS, min_size=3, max_size=7), POINTS)
def test_a_zone_holds_what_opencvs_polygon_does(corners, point):
    distance = cv2.pointPolygonTest(np.array(corners, np.int32), point, True)
    zone = Zone.of([(x / 100, y / 100) for x, y in corners])
    assert abs(distance) < 0.01 or zone.holds(point[0] / 100, point[1] / 100) == (distance > 0)


@given(st.text(), st.text())
def test_a_key_is_safe_in_a_topic_and_belongs_to_one_text(one, other):
    assert set(key_of(one)) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-")
    assert (key_of(one) == key_of(other)) == (one == other)
