"""The pages in headless Chromium, served from this process, with no other host in reach."""

import html
import json
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from synthtab.report import render_inline

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

PHONE, LAPTOP = (360, 640), (1366, 700)
SCREENS = (PHONE, (768, 1000), LAPTOP)
PAGES = ("fresh", "shuffled", "no holdout", "broken", "hostile", "wide", "scrambled")
PAGES += ("shop", "ruined shop")
FLAWED = '<div class="card"><p style="width:3000px"><img src="planted.png">wide</p></div>'


@pytest.fixture(scope="module")
def seen(html_of, tmp_path_factory):
    """What `measure.js` finds, by page and screen, from one run of the browser."""
    folder = tmp_path_factory.mktemp("pages")
    # Without its security policy, a page that tried to load something would be seen doing so.
    pages = {name: re.sub("<meta http-equiv[^>]*>", "", html_of(name)) for name in PAGES}
    pages["flawed"] = pages["fresh"].replace("<main>", "<main>" + FLAWED)
    script = Path(__file__).with_name("measure.js").read_text()
    for name, page in pages.items():
        (folder / f"{name}.html").write_text(page, encoding="utf-8")
    frames = "".join(f'<iframe name="{name}" src="{name}.html"></iframe>' for name in pages)
    (folder / "index.html").write_text(
        f'<!doctype html><meta charset="utf-8"><pre></pre>{frames}'
        f'<div id="notebook">{render_inline(html_of("fresh"))}</div>'
        f"<script>const screens = {json.dumps(SCREENS)};{script}</script>",
        encoding="utf-8",
    )
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [
            CHROMIUM,
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={folder / 'profile'}",
            "--dump-dom",
            f"http://127.0.0.1:{server.server_port}/",
        ]
        try:
            dom = subprocess.check_output(command, encoding="utf-8", timeout=180)
        finally:
            server.shutdown()
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom)[1]))


def test_the_measurements_notice_a_flawed_page(seen):
    assert [name.rpartition("/")[2] for name in seen["flawed"]["requests"]] == ["planted.png"]
    assert all(screen["overflow"] > 0 and screen["spills"] for screen in seen["flawed"]["screens"])


@pytest.mark.parametrize("name", PAGES)
def test_a_page_makes_no_request(name, seen):
    assert seen[name]["requests"] == []


@pytest.mark.parametrize("name", PAGES)
def test_nothing_overflows_the_screen_or_its_card(name, seen):
    found = [(screen["overflow"], screen["spills"]) for screen in seen[name]["screens"]]
    assert found == [(0, [])] * len(SCREENS)


@pytest.mark.parametrize("name", [name for name in PAGES if name != "hostile"])
def test_both_answers_are_on_the_first_screen(name, seen):
    for (_, height), screen in zip(SCREENS, seen[name]["screens"], strict=True):
        assert 0 < screen["answersEnd"] <= height


@pytest.mark.parametrize("name", PAGES)
def test_no_name_is_cut_off_and_links_look_like_links(name, seen):
    for screen in seen[name]["screens"]:
        assert screen["cut"] == []
        assert set(screen["linksMarked"]) == {"underline"}


def test_in_a_notebook_the_links_stay_inside_the_frame(seen):
    assert seen["notebookSection"] == "privacy"
