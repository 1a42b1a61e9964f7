import threading
from contextlib import ExitStack

import pytest
from browsing import chromium, find_chromium
from collecting import database, open_project  # noqa: F401
from playwright.sync_api import expect

from cross3dvg.web.access import Access
from cross3dvg.web.server import Listener

SMALL_LAPTOP = {"width": 900, "height": 640}

expect.set_options(timeout=30_000)


@pytest.fixture
def serve():
    """Runs an application on a free port of this machine, and returns its address."""
    with ExitStack() as stack:

        def start(app):
            listener = stack.enter_context(Listener(Access(port=0)))
            server = listener.server(app)
            thread = threading.Thread(target=server.run, args=([listener.socket],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return listener.url

        yield start


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("needs Chromium or Chrome on PATH, or in CHROMIUM")
    with chromium() as opened:
        yield opened


@pytest.fixture
def new_page(browser, serve):
    """Pages that share no storage. A script error, a breach of the content policy or a foreign request fails."""
    pages, faults = [], []

    def open_page(url, viewport=SMALL_LAPTOP):
        page = browser.new_page(viewport=viewport)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        own = ("http://127.0.0.1:", "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        pages.append(page)
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert not faults
