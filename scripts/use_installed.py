"""Run demo, ground and serve as a new user would. scripts/check-wheel starts this in a clean environment."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import cross3dvg
from cross3dvg.scans.writing import write_scan
from cross3dvg.synthetic.demo_room import demo_room

SENTENCE = "the bed"
PATIENCE = 300
VENDORED = ("three.js", "inter.woff2", "swagger-ui-bundle.js")


def run(*arguments: str) -> list[dict]:
    printed = subprocess.run(["cross3dvg", *arguments], check=True, stdout=subprocess.PIPE, timeout=PATIENCE).stdout
    return [json.loads(line) for line in printed.splitlines()]


def fetch(url: str, body: dict | None = None) -> bytes:
    request = Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        return response.read()


def ask_a_server(scan: str) -> dict:
    """Also fetches the page and the files that it names, which only the wheel's build puts in place."""
    with subprocess.Popen(["cross3dvg", "serve", scan, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            named = re.findall(r'(?:src|href)="(/static/[^"]+)"', fetch(f"{address}/").decode())
            assert named, "the page names no files"
            for path in (*named, *(f"/static/vendor/{name}" for name in VENDORED)):
                assert fetch(address + path), f"{path} is empty"
            return json.loads(fetch(f"{address}/api/ground", {"text": SENTENCE}))
        finally:
            server.terminate()


def main() -> None:
    assert Path(cross3dvg.__file__).is_relative_to(sys.prefix), f"{cross3dvg.__file__} is not the installed copy"
    assert importlib.util.find_spec("torch") is None, "the base install brought torch"

    answers = run("demo", "--json", "--picture", "demo.png", "--export", "demo.glb")
    assert answers and all(answer["matches"] for answer in answers), answers
    assert Path("demo.png").stat().st_size and Path("demo.glb").stat().st_size

    write_scan("room.ply", demo_room())
    (grounded,) = run("ground", "room.ply", SENTENCE, "--json")
    assert grounded["matches"][0]["label"] == "bed", grounded

    served = ask_a_server("room.ply")
    assert served["matches"][0]["id"] == grounded["matches"][0]["id"], served
    print("The wheel alone runs demo, ground and serve.")


if __name__ == "__main__":
    main()
