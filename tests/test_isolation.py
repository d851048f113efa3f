"""No camera, output or missing cache stops another, or the log."""

import fcntl
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from record_helpers import column, read_rows
from scenes import COMMAND, camera, facestream, film, photo_path, picture, start, still
from servers import RtspServer, free_port, wait_until

import stream
from stream.running import Camera, Job, run_job

pytestmark = pytest.mark.usefixtures("here")


def has_rows(count=1):
    return Path("visits.csv").exists() and len(read_rows("visits.csv")) >= count


@pytest.mark.parametrize("others", [["--wait"], [f"hall={camera('s1')}"]])
def test_a_camera_that_is_down_at_the_start_is_tried_until_it_comes(here, gallery, others):
    with RtspServer(here) as server:
        run = start("run", f"door={server.url}", *others, "--gallery", gallery.path, "--json")
        try:
            assert "trying again" in run.stderr.readline()
            server.start([picture(("s3", 50))])
            next(line for line in run.stdout if '"naming"' in line and '"s3"' in line)
        finally:
            run.terminate()
            run.communicate()
    rows = {row["source"]: row["name"] for row in read_rows("visits.csv")}
    assert rows == {"door": "s3"} | ({} if "--wait" in others else {"hall": "s1"})
    assert run.returncode == 0


def test_waiting_for_a_camera_ends_with_sigterm():
    run = start("run", f"rtsp://127.0.0.1:{free_port()}/door", "--wait")
    next(line for line in run.stderr if "trying again" in line)
    run.terminate()
    run.communicate(timeout=20)
    assert run.returncode == 0


def test_each_camera_has_its_own_settings(gallery):
    short = camera("s3").replace(",realtime", ",trim=duration=1")
    cameras = [Camera(short, "near"), Camera(short, "far", stream.Settings(min_size=200))]
    run_job(Job(cameras), gallery.path)
    assert [(row["source"], row["name"]) for row in read_rows("visits.csv")] == [("near", "s3")]


def test_a_json_reader_that_stalls_stops_neither_the_log_nor_sigterm():
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    video = film("a.mp4", still(0.4, ("s3", 50)), still(0.4, ("s5", 300)))
    run = subprocess.Popen([COMMAND, "run", video, "--json"], stdout=writer, stderr=subprocess.PIPE)
    wait_until(lambda: has_rows(2))
    run.terminate()
    assert b"Fatal" not in run.communicate(timeout=20)[1]
    assert run.returncode >= 0
    os.close(reader), os.close(writer)


@pytest.mark.parametrize("full", ["stderr", "--json", "--output"])
def test_a_full_disk_under_one_output_does_not_end_the_logging(full):
    os.symlink("/dev/full", "full.mp4")
    options = {"--json": ["--json"], "--output": ["--output", "full.mp4", "--overwrite"]}
    shown = camera("s3").replace(",realtime", ",trim=duration=2")
    with open("/dev/full", "w") as disk:
        pipes = {"stdout": disk, "stderr": disk if full == "stderr" else subprocess.PIPE}
        done = subprocess.run([COMMAND, "run", shown, *options.get(full, [])], **pipes, text=True)
    assert float(column("visits.csv", "end_s")[0]) > 1.5
    assert done.returncode == (full != "stderr")
    assert full == "stderr" or done.stderr.splitlines()[-1].startswith("error: ")


def test_a_folder_run_leaves_its_hosts_processes_alone(gallery):
    for person in ("s1", "s3"):
        film(f"in/{person}.mp4", still(0.4, (person, 50)))
    child = multiprocessing.get_context("spawn").Process(target=time.sleep, args=[60])

    def start_during_the_run():
        wait_until(multiprocessing.active_children)
        child.start()

    threading.Thread(target=start_during_the_run).start()
    run_job(Job(["in"]), gallery)
    child.join(0.2)
    assert child.is_alive()
    child.kill()


KERNEL = (
    "from cascades.jit import kernel\n@kernel\ndef twice(x):\n    return 2 * x\nprint(twice(21))"
)


def run_kernel(**environment):
    done = subprocess.run(
        [sys.executable, "kernel.py"], env=os.environ | environment, capture_output=True
    )
    return done.stdout, done.stderr


@pytest.mark.parametrize(
    ("pattern", "damage"), [("*.nbi", b""), ("*.nbi", b"\x80"), ("*.nbc", b"")]
)
def test_a_damaged_cache_is_compiled_again(pattern, damage):
    Path("kernel.py").write_text(KERNEL)
    run_kernel()
    (file,) = Path("__pycache__").glob(pattern)
    file.write_bytes(damage)
    assert run_kernel() == (b"42\n", b"")
    assert file.stat().st_size > 100


def test_kernels_run_where_no_cache_can_be_written():
    Path("kernel.py").write_text(KERNEL)
    Path("__pycache__").touch()
    assert run_kernel(HOME="/dev/null", XDG_CACHE_HOME="/dev/null") == (b"42\n", b"")


def test_a_flipped_byte_in_the_classifier_is_mended_from_the_crops():
    stream.enrol(photo_path("s3", 0), name="Ada", gallery="g.db")
    content = bytearray(Path("g.db").read_bytes())
    content[content.rindex(b"mlp.weights0", 0, content.index(b"mlp.bias0")) + 600] ^= 255
    Path("g.db").write_bytes(content)
    identify = "identify", photo_path("s3"), "--gallery", "g.db", "--csv", "who.csv"
    assert "again" in facestream(*identify).stderr
    assert "again" not in facestream(*identify).stderr
    assert column("who.csv", "name") == ["Ada"]
