"""What `cross3dvg serve` adds to a sentence and an edit, and the wait for a million-point scan to be on screen.

python benchmarks/serving.py [--scan FILE] [--no-browser]
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import tyro
from browsing import chromium, served, wait_until_drawn

from cross3dvg import Grounder
from cross3dvg.scans.reading import read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_room

POINTS = 1_000_000
SENTENCES = 300
DROPS = 3


def measure(scan: Path | None = None, browser: bool = True) -> dict[str, float]:
    """Medians, on `scan` or else the demo room, resampled to a million points."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "million.ply")
        write_scan(file, _million(demo_room() if scan is None else read_scan(scan)))
        with served("serve", file) as server:
            return _sentence_times(server.url, file) | (_screen_times(server.url, file) if browser else {})


def _million(scan: Scan) -> Scan:
    rng = np.random.default_rng(0)
    rows = rng.integers(len(scan.points), size=POINTS)
    colors = None if scan.colors is None else scan.colors[rows]
    return Scan(scan.points[rows] + rng.normal(0, 0.004, (POINTS, 3)), colors)


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _sentence_times(url: str, file: Path) -> dict[str, float]:
    scene = Grounder.load().index(file)
    # Every sentence differs, so that no cache answers it.
    texts = [f"{text} in room {number}" for number in range(SENTENCES) for text in DEMO_SENTENCES][:SENTENCES]
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:

        def post(path: str, key: str, **body: object) -> object:
            connection.request("POST", f"/api/{path}", json.dumps(body).encode(), {"Content-Type": "application/json"})
            return json.load(connection.getresponse())[key]

        def rename(label: str) -> object:
            edit = {"kind": "rename", "id": scene.objects[0].id, "label": label}
            return post(f"scans/{file.stem}/edits", "id", edits=[edit])

        actions = {
            "sentence_ms": scene.ground,
            "sentence_over_http_ms": lambda text: post("ground", "matches", scan=file.stem, text=text),
            "rename_over_http_ms": rename,
        }
        return {
            name: 1000 * statistics.median(_seconds(partial(action, text)) for text in texts)
            for name, action in actions.items()
        }


def _screen_times(url: str, file: Path) -> dict[str, float]:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})

        def open_page() -> None:
            page.goto(url)
            wait_until_drawn(page)

        def drop() -> None:
            with page.expect_response("**/points"):
                page.set_input_files("#file", file)
            page.wait_for_selector("#stage .notice", state="hidden")
            wait_until_drawn(page)

        first = _seconds(open_page)
        return {"page_to_screen_s": first, "drop_to_screen_s": statistics.median(_seconds(drop) for _ in range(DROPS))}


if __name__ == "__main__":
    print(json.dumps({name: round(value, 2) for name, value in tyro.cli(measure).items()}))
