import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack

import pytest
from browsing import chromium, find_chromium
from collecting import database, open_project  # noqa: F401
from playwright.sync_api import expect

from cross3dvg.web.access import Access
from cross3dvg.web.server import Listener

SMALL_LAPTOP = {"width": 900, "height": 640}
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{outer} ssl;
    ssl_certificate site.crt; ssl_certificate_key site.key;
    client_max_body_size 64k;
    location / {{ proxy_pass http://127.0.0.1:{inner}; proxy_set_header X-Forwarded-For $remote_addr; }}
  }}
}}
"""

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


@pytest.fixture
def proxy_ports(tmp_path):
    """The proxy's, and the one that it passes requests to."""
    if not (NGINX and shutil.which("openssl")):
        pytest.skip("needs nginx and openssl")
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        outer, inner = first.getsockname()[1], second.getsockname()[1]
    certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*certificate.split(), "-keyout", "site.key", "-out", "site.crt"], cwd=tmp_path, check=True)
    (tmp_path / "nginx.conf").write_text(NGINX_CONFIGURATION.format(outer=outer, inner=inner))
    with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        while proxy.poll() is None and not (tmp_path / "nginx.pid").exists():
            time.sleep(0.05)
        yield outer, inner
        proxy.terminate()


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
