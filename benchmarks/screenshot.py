"""Retake the README's picture of the Ask page.

python benchmarks/screenshot.py [--sentence TEXT]
"""

import io
from pathlib import Path

import tyro
from browsing import chromium, served, wait_until_drawn
from PIL import Image

from cross3dvg.synthetic.demo_room import DEMO_SENTENCES

PICTURE = Path(__file__).parents[1] / "docs/images/ask.png"
WIDTH, HEIGHT = 1280, 720


def main(sentence: str = next(iter(DEMO_SENTENCES)), out: Path = PICTURE) -> None:
    with served("serve") as server, chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, device_scale_factor=2)
        page.goto(server.url)
        wait_until_drawn(page)
        page.fill("#sentence", sentence)
        page.wait_for_selector("#matches li")
        wait_until_drawn(page)
        picture = Image.open(io.BytesIO(page.screenshot()))
    out.parent.mkdir(parents=True, exist_ok=True)
    picture.resize((WIDTH * 5 // 4, HEIGHT * 5 // 4), Image.Resampling.LANCZOS).save(out, optimize=True)


if __name__ == "__main__":
    tyro.cli(main)
