import json
import socket
import tempfile
import time

import numpy as np
import pytest
from browsing import served
from collecting import make_set
from httpx2 import Client
from starlette.testclient import TestClient

from cross3dvg import InputError, Viewpoint
from cross3dvg.files import write_json
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan
from cross3dvg.synthetic.demo_room import demo_objects, demo_room
from cross3dvg.web import api_shapes
from cross3dvg.web.access import Access, token_for
from cross3dvg.web.ask import ask_app
from cross3dvg.web.library import KEPT_UPLOADS, Library

QUESTION = {"scan": "flat", "text": "the chair closest to the window"}
TOKEN = "a-token-for-the-tests"


@pytest.fixture
def table_file(tmp_path):
    write_json(tmp_path / "flat.json", demo_objects())
    return tmp_path / "flat.json"


@pytest.fixture
def connect(grounder, table_file):
    def connect_(*sources, token=None, upload_mib=8, **access):
        library = Library.of(grounder, sources or [table_file])
        return TestClient(ask_app(library, Access(**access), token, upload_mib), "http://localhost:8000")

    return connect_


def test_the_server_answers_as_the_command_does(cli, table_file):
    with served("serve", table_file) as server, Client(trust_env=False) as client:
        assert (server.url.rpartition(":")[0], server.token) == ("http://127.0.0.1", "")
        answer = client.post(f"{server.url}/api/ground", json=QUESTION).json()
    assert answer == json.loads(cli("ground", table_file, QUESTION["text"], "--top", 5, "--json")[1])
    assert json.loads(api_shapes.Matches(**answer).model_dump_json()) == answer, "the OpenAPI page is out of date"


def test_a_viewpoint_reaches_the_model(connect, grounder, table_file):
    client, scene, answers = connect(), grounder.index(table_file), []
    for y in (-2, 2):
        viewpoint = {"position": [1, y, 1.5], "direction": [0, -y, 0]}
        answers.append(client.post("/api/ground", json={"text": "the chair on my left", "viewpoint": viewpoint}).json())
        assert answers[-1] == scene.ground("the chair on my left", viewpoint=Viewpoint(**viewpoint)).to_json()
    assert answers[0] != answers[1]


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"scan": "attic"}, 404, "no scan 'attic'"),
        ({"text": " ?"}, 422, "empty"),
        ({"text": "a" * 2001}, 422, "2000"),
        ({"text": None}, 422, "text"),
        ({"top": 0}, 422, "top"),
        ({"viewpoint": {"position": [0, 0, 0], "direction": [0, 0, 1]}}, 422, "vertical"),
    ],
)
def test_a_bad_question_gets_one_sentence(connect, change, status, cause):
    response = connect().post("/api/ground", json=QUESTION | change)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_no_request_names_a_file(connect, table_file):
    client = connect()
    assert client.post("/api/ground", json=QUESTION | {"scan": str(table_file)}).status_code == 404
    assert client.get("/api/scans/flat/description", params={"source": str(table_file), "number": 0}).status_code == 404
    assert client.get("/static/%2e%2e/ask.py").status_code == 404


def test_namesakes_are_numbered_and_must_be_told_apart(connect, table_file):
    client = connect(table_file, table_file)
    assert client.get("/api/scans").json()["scans"] == ["flat", "flat-2"]
    assert client.post("/api/ground", json={"text": "the bed"}).status_code == 422


def test_foreign_hosts_and_origins_are_refused(connect):
    client = connect()
    for host, status in [("127.0.0.1:8000", 200), ("[::1]:9", 200), ("other.invalid", 400), ("192.0.2.1", 400)]:
        assert client.get("/api/scans", headers={"Host": host}).status_code == status
    for origin, status in [("http://localhost:8000", 200), ("http://localhost:81", 403), ("null", 403)]:
        assert client.post("/api/ground", json=QUESTION, headers={"Origin": origin}).status_code == status
    assert client.get("/api/scans/flat/points", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert client.get("/api/scans", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403


@pytest.mark.parametrize(
    ("access", "host"),
    [({"host": "0.0.0.0"}, "192.0.2.1"), ({"public_url": "https://Rooms.invalid/"}, "rooms.invalid")],
)
def test_any_other_address_needs_a_token(connect, access, host):
    assert token_for(Access()) is None
    assert len(token_for(Access(**access))) >= 24
    with pytest.raises(InputError, match="needs a token"):
        connect(**access)
    client = connect(token=TOKEN, **access)
    for given, status in [("", 401), ("Bearer wrong", 401), (f"Bearer {TOKEN}", 200)]:
        assert client.get("/api/scans", headers={"Host": host, "Authorization": given}).status_code == status
    assert client.get("/", headers={"Host": "other.invalid"}).status_code == 400


def test_the_request_rate_is_limited(connect, monkeypatch):
    client, now = connect(rate=1), [1003.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    responses = [client.get("/api/scans") for _ in range(11)]
    assert [response.status_code for response in responses] == [200] * 10 + [429]
    now[0] += int(responses[-1].headers["retry-after"])
    assert client.get("/api/scans").status_code == 200


def test_uploads_open_stay_in_their_folder_and_are_removed(connect, tmp_path, monkeypatch):
    room = demo_room()
    write_scan(tmp_path / "room.ply", Scan(room.points[::8], room.colors[::8]))
    (uploads := tmp_path / "uploads").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(uploads))
    with connect(upload_mib=2) as client:

        def upload(name, content):
            return client.post("/api/scans", params={"name": name}, content=content)

        assert upload("../../My Room.PLY", (tmp_path / "room.ply").read_bytes()).json()["scan"] == "My Room"
        best = client.get("/api/scans/My Room/objects").json()["objects"][0]
        assert np.shape(best["box"]["corners"]) == (8, 3)
        assert [file.name for file in uploads.glob("*/*")] == ["My Room.ply"]

        broken = upload("broken.ply", b"ply\nformat")
        assert (broken.status_code, broken.json()["detail"].split(":")[0]) == (422, "broken.ply")
        assert upload("notes.docx", b"x").status_code == 422
        assert upload("large.ply", bytes(3 * 2**20)).status_code == 413
        assert upload("unannounced.ply", (bytes(2**20) for _ in range(3))).status_code == 413
        assert client.post("/api/ground", json={"text": "a" * 100_000}).status_code == 413
        assert len(list(uploads.iterdir())) == 1

        for number in [*range(KEPT_UPLOADS), 0]:
            upload(f"{number}.json", json.dumps(demo_objects()))
        assert sorted(client.get("/api/scans").json()["scans"]) == [*map(str, range(KEPT_UPLOADS)), "flat"]
        assert [client.delete(f"/api/scans/{name}").status_code for name in ("0", "flat")] == [204, 404]
    assert not list(uploads.iterdir())


def test_a_sets_descriptions_come_with_their_true_box(connect, tmp_path):
    folder = make_set(tmp_path / "set", ["bed", "chair"])
    (folder / "scans/flat.ply").unlink()
    write_json(folder / "mine.json", [{"scene_id": "flat", "object_id": n, "description": "the bed"} for n in (11, 12)])
    client = connect(folder)
    hit, miss = (client.get(f"/api/scans/flat/description?source=mine&number={n}").json() for n in (0, -1))
    assert (hit["truth"]["label"], hit["iou"], hit["count"]) == ("bed", pytest.approx(1), 2)
    assert (miss["truth"]["label"], miss["iou"], miss["number"]) == ("chair", 0, 1)


def test_the_true_box_is_drawn_where_its_points_are(connect, tmp_path):
    room, shift = demo_room(), np.array([7, -3, 2])
    bed = demo_objects()[0]
    write_scan(tmp_path / "set/scans/flat.ply", Scan(room.points[::8] + shift))
    write_json(tmp_path / "set/objects/flat.json", [bed | {"id": 1, "center": list(bed["center"] + shift)}])
    write_json(tmp_path / "set/mine.json", [{"scene_id": "flat", "object_id": 1, "description": "the bed"}])
    client = connect(tmp_path / "set")
    matrix = np.array(client.get("/api/scans/flat/room").json()["matrix"])
    truth = client.get("/api/scans/flat/description?source=mine&number=0").json()["truth"]
    assert truth["center"] == pytest.approx(matrix[:3] @ [*(bed["center"] + shift), 1])


def test_a_taken_port_or_a_missing_scan_is_one_message(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, error = cli("serve", "--port", taken.getsockname()[1])
    assert (status, "it is in use" in error) == (2, True)
    status, _, error = cli("serve", tmp_path / "absent.ply", "--port", 0)
    assert (status, "absent.ply" in error) == (2, True)
