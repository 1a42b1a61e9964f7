"""`--public-url` behind nginx, which speaks HTTPS on loopback."""

import os
import shutil
import socket
import subprocess
import time

import pytest
from browsing import served
from playwright.sync_api import expect

from cross3dvg.files import write_json
from cross3dvg.synthetic.demo_room import demo_objects

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIGURATION = """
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


@pytest.fixture
def ports(tmp_path):
    """The proxy's, and the one that it passes requests to."""
    if not (NGINX and shutil.which("openssl")):
        pytest.skip("needs nginx and openssl")
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        outer, inner = first.getsockname()[1], second.getsockname()[1]
    certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*certificate.split(), "-keyout", "site.key", "-out", "site.crt"], cwd=tmp_path, check=True)
    (tmp_path / "nginx.conf").write_text(CONFIGURATION.format(outer=outer, inner=inner))
    with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        while proxy.poll() is None and not (tmp_path / "nginx.pid").exists():
            time.sleep(0.05)
        yield outer, inner
        proxy.terminate()


def test_the_page_works_through_an_https_proxy_and_only_with_the_token(ports, browser, tmp_path):
    public = f"https://localhost:{ports[0]}"
    write_json(tmp_path / "flat.json", demo_objects())
    (tmp_path / "large.ply").write_bytes(bytes(100_000))
    with browser.new_context(ignore_https_errors=True, viewport={"width": 800, "height": 500}) as context:
        page = context.new_page()
        with served("serve", tmp_path / "flat.json", "--public-url", public, port=ports[1]) as server:
            assert server.url == public
            page.goto(public)
            expect(page.locator("#problem")).to_contain_text("This needs the token")
            with page.expect_response("**/answer") as answer:
                page.goto(f"{public}/#token={server.token}")
                page.fill("#sentence", "the bed")
            expect(page.locator(".tag.match .label")).to_have_text("bed")
            assert str(tmp_path) not in answer.value.text()
            page.set_input_files("#file", [tmp_path / "large.ply", tmp_path / "flat.json"])
            expect(page.locator("#scan")).to_have_value("flat-2")
            expect(page.locator("#problem")).to_contain_text("larger than the server takes")
        expect(page.locator("#problem")).to_contain_text("The server cannot be reached.")
