"""The report in headless Chromium, examined by a script added to the end of the page."""

import html
import json
import os
import re
import shutil
import subprocess
from datetime import timedelta

import pytest
from PIL import Image
from record_helpers import visit

from stream.answers.report.page import write_report
from stream.core.log_rows import Layout, LogRow

MARKUP = "</noscript></script><img src=x onerror=alert(1)>{{7*7}}"
EXAMINE = """
const refused = [];
addEventListener("securitypolicyviolation", event => refused.push(event.blockedURI));
addEventListener("load", () => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const counts = () => [all("section").length, all("tbody tr").length];
  const before = counts(), first = all("section")[0];
  const bar = first.querySelector("summary path").getBoundingClientRect();
  const strip = first.querySelector("summary svg").getBoundingClientRect();
  all("button").forEach(button => button.click());
  setTimeout(() => document.title = JSON.stringify({
    before, after: counts(), refused, buttons: all("button").length,
    names: all("h2").map(name => name.textContent),
    summary: first.querySelector("summary span").textContent,
    lastCells: all("td", all("tbody tr").at(-1)).map(cell => cell.textContent.trim()),
    firstCells: all("td", all("tbody tr")[0]).map(cell => cell.textContent.trim()),
    barShare: bar.width / strip.width,
    images: all("img").map(image => image.naturalWidth),
    requests: performance.getEntriesByType("resource").length,
    styled: getComputedStyle(all("nav")[0]).position == "sticky",
    overflows: document.documentElement.scrollWidth > innerWidth,
  }), 100);
});
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("chromium is not on PATH")
    folder = tmp_path_factory.mktemp("report")
    visits = [visit(day * 86400) for day in range(40)]
    visits += [visit(39 * 86400, source="hall", end=visits[-1].start + timedelta(minutes=90))]
    visits += [visit(1, name=MARKUP)]
    visits += [visit(2, name=f"unknown-{number}") for number in range(120)]
    visits += [visit(65, name="unknown-z" + MARKUP, source=MARKUP, start=None, end=None)]
    (folder / "visits.csv").write_bytes(
        Layout().header() + b"".join(map(Layout().line, map(LogRow.of, visits)))
    )
    Image.new("L", (92, 112)).save(folder / "v0.png")
    write_report(folder / "visits.csv", page := folder / "report.html", folder)
    nonce = re.search(r'<script nonce="(.+?)"', text := page.read_text())[1]
    page.write_text(f'{text}<script nonce="{nonce}">{EXAMINE}</script>')
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync dump-dom virtual-time-budget=2000"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = [chromium, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={folder / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))


def test_a_person_has_a_timeline_a_face_and_daily_times(seen):
    assert seen["summary"] == (
        "First seen 2024-02-01 12:00:00, last seen 2024-03-11 13:30:00, 40 days"
    )
    assert seen["firstCells"] == ["Mon 2024-03-11", "1 h 30 min", "12:00:00", "13:30:00", ""]
    assert seen["barShare"] == pytest.approx(1, abs=0.02)
    assert seen["images"] == [92]


def test_names_and_sources_stay_text(seen):
    assert (seen["names"][1], seen["names"][-1]) == (MARKUP, "unknown-z" + MARKUP)
    assert seen["lastCells"] == [MARKUP, "0.5 s", "1:05", "1:05", ""]


def test_long_lists_appear_on_request(seen):
    assert (seen["before"], seen["after"], seen["buttons"]) == ([100, 130], [123, 162], 0)


def test_the_page_is_self_contained_and_fits_the_window(seen):
    assert (seen["requests"], seen["refused"]) == (0, [])
    assert seen["styled"]
    assert not seen["overflows"]
