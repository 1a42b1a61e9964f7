"""A real server and a real browser, for the tests, the serving benchmark and the README's picture."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from playwright.sync_api import Browser, Page, sync_playwright

BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)


class Served(NamedTuple):
    process: subprocess.Popen[str]
    url: str
    token: str


def find_chromium() -> str | None:
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        # The flag allows WebGL in software on a machine without a GPU.
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--enable-unsafe-swiftshader"])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def served(*arguments: object, port: int = 0) -> Iterator[Served]:
    """Run `cross3dvg ARGUMENTS` until the block ends."""
    command = [sys.executable, "-m", "cross3dvg", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            announcement = process.stdout.readline()
            if not announcement:
                raise RuntimeError(f"the server stopped with status {process.wait()}")
            url, _, token = announcement.split()[-1].partition("#token=")
            yield Served(process, url.rstrip("/"), token)
        finally:
            process.terminate()


def wait_until_drawn(page: Page) -> None:
    page.wait_for_selector("#stage[aria-busy=false]")
    # Copying the canvas waits for the GPU, which may be far behind the page's script.
    page.evaluate("() => createImageBitmap(document.querySelector('#stage canvas')).then(() => null)")
    page.evaluate("() => new Promise((shown) => requestAnimationFrame(() => requestAnimationFrame(shown)))")
