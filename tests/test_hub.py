"""Downloads, from a hub of our own on this machine; and what a command leaves in a fresh home."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from cross3dvg import hub
from cross3dvg.hub import DownloadError, HubFile

CONTENT = bytes(range(256)) * 10_000
REVISION = "a" * 40


@pytest.fixture
def server(monkeypatch, tmp_path):
    asked, finished = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            name, body, span = self.path.rpartition("/")[2], CONTENT, self.headers["Range"]
            if span and name != "no-ranges":
                first, last = map(int, span.removeprefix("bytes=").split("-"))
                body = CONTENT[first : last + 1]
            self.send_response(404 if name == "missing" else 200 if body is CONTENT else 206)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if name == "whole" else body[:100])
            while name in ("stalls", "trickles") and not finished.wait(0.05):
                self.wfile.write(b"x" * (name == "trickles"))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        listening.handle_error = lambda *_: None
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{listening.server_port}"
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hub, "_failures", {})
        yield SimpleNamespace(asked=asked, cache=tmp_path)
        finished.set()
        listening.shutdown()


def test_a_file_is_fetched_once_for_each_revision(server):
    file, newer = (HubFile("some/model", "whole", revision) for revision in (REVISION, "b" * 40))
    assert file.cached() is None
    assert file.download().read_bytes() == CONTENT
    assert file.download() == file.cached() != newer.download()
    assert server.asked == [f"/some/model/resolve/{one.revision}/whole" for one in (file, newer)]


def test_a_span_is_kept_apart_from_the_whole(server):
    assert HubFile("some/model", "whole", REVISION, (300, 2_000_000)).download().read_bytes() == CONTENT[300:2_000_000]
    assert HubFile("some/model", "whole", REVISION).cached() is None


@pytest.mark.parametrize("name", ["missing", "stalls", "trickles", "breaks-off", "no-ranges"])
def test_a_failure_ends_soon_keeps_nothing_and_is_not_retried(server, monkeypatch, name):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.5)
    file = HubFile("some/model", name, REVISION, (0, 5000))
    for _ in range(2):
        with pytest.raises(DownloadError, match="could not be downloaded"):
            file.download()
    assert len(server.asked) == 1
    assert not [path for path in server.cache.rglob("*") if path.is_file()]


def test_the_users_choice_of_telemetry_stands(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
    hub.switch_off_telemetry()
    assert [os.environ[name] for name in hub.TELEMETRY_SWITCHES] == ["0", "1"]


def test_rare_words_need_no_network_and_a_command_leaves_a_fresh_home_empty(tmp_path):
    (home := tmp_path / "home").mkdir()
    things = [{"label": label, "center": [x, 0, 0.5], "size": [0.5, 0.5, 1]} for x, label in enumerate(["bed", "tuba"])]
    (table := tmp_path / "objects.json").write_text(json.dumps(things))
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    done = subprocess.run(
        [sys.executable, "-m", "cross3dvg", "ground", table, "the zqxjv tuba by the sousaphone", "--json"],
        env=kept | {"HOME": str(home), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "zqxjv" in done.stdout and "is unknown" in done.stdout
    assert list(home.rglob("*")) == []
