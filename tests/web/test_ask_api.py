import io
import json
import socket
import tempfile
import time

import numpy as np
import pytest
import trimesh
from browsing import served
from collecting import make_set
from httpx2 import Client
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image
from starlette.testclient import TestClient

from cross3dvg import InputError, Viewpoint
from cross3dvg.files import write_json
from cross3dvg.scans.reading import read_scan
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
    with served("serve", table_file, "--no-appearance", "--unit", "m") as server, Client(trust_env=False) as client:
        assert (server.url.rpartition(":")[0], server.token) == ("http://127.0.0.1", "")
        answer = client.post(f"{server.url}/api/ground", json=QUESTION).json()
        shown = client.post(f"{server.url}/api/scans/flat/answer", json={"text": "a bed", "version": ""}).json()
    assert shown["command"] == f"cross3dvg ground {table_file} 'a bed' --json --top 5 --unit=m --no-appearance"
    assert answer == json.loads(cli("ground", table_file, QUESTION["text"], "--top", 5, "--json")[1])
    assert json.loads(api_shapes.Matches(**answer).model_dump_json(exclude_unset=True)) == answer, (
        "the OpenAPI page is out of date"
    )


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
    assert client.get("/api/scans/flat/descriptions", params={"source": str(table_file)}).status_code == 404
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
    for sent, status in [("", 401), ("Bearer wrong", 401), (f"Bearer {TOKEN}", 200)]:
        assert client.get("/api/scans", headers={"Host": host, "Authorization": sent}).status_code == status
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

        upload("corrected.json", json.dumps([demo_objects()[0] | {"id": 1}]))
        client.post("/api/scans/corrected/edits", json={"edits": [{"kind": "rename", "id": 1, "label": "cot"}]})
        for number in range(KEPT_UPLOADS):
            upload(f"{number}.json", json.dumps(demo_objects()))
        assert client.get("/api/scans").json()["scans"] == ["flat", "corrected", *map(str, range(KEPT_UPLOADS))]
        assert [client.delete(f"/api/scans/{name}").status_code for name in ("0", "flat")] == [204, 404]
    assert not list(uploads.iterdir())


def test_an_upload_never_replaces_its_namesake(connect, tmp_path):
    room = demo_room()
    cloud = trimesh.PointCloud(room.points[::12])
    client = connect()
    for suffix in ("glb", "ply"):
        client.post("/api/scans", params={"name": f"room.{suffix}", "up": "z"}, content=cloud.export(file_type=suffix))
    assert client.get("/api/scans").json()["scans"] == ["flat", "room", "room-2"]


@pytest.mark.parametrize("path", ["../out.json", "/out.json", "a/../../out.json", "C:out.json", "room.json/inner", "."])
def test_a_forms_files_stay_in_their_folder(connect, tmp_path, monkeypatch, path):
    (uploads := tmp_path / "uploads").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(uploads))
    files = [("files", (name, json.dumps(demo_objects()))) for name in ("room.json", path)]
    assert connect().post("/api/scans?name=room.json", files=files).status_code == 422
    assert not list(uploads.iterdir())


def test_an_objects_points_pose_and_files_are_those_of_python(connect, grounder, tmp_path):
    room = demo_room()
    write_scan(tmp_path / "room.ply", Scan(100 * room.points[::8], room.colors[::8]))
    client, scene = connect(tmp_path / "room.ply"), grounder.index(tmp_path / "room.ply")
    found = scene.ground("the bed")[0]
    path = f"/api/scans/room/objects/{found.id}"
    answer = client.post("/api/ground", json={"text": "the bed", "details": True}).json()
    assert answer == scene.ground("the bed").to_json(details=True)
    described = api_shapes.Approachable(**client.get(path).json())
    assert described.oriented_box.size == pytest.approx(found.oriented_box.size)
    assert described.approach.position == pytest.approx(scene.approach(found.id).position)
    assert client.get(f"{path}/points").json() == {"points": found.points.tolist(), "indices": found.indices.tolist()}
    for suffix in ("ply", "glb"):
        (tmp_path / f"bed.{suffix}").write_bytes(client.get(f"{path}/file?format={suffix}").content)
        assert len(read_scan(tmp_path / f"bed.{suffix}").points) == len(found.points)
    assert client.get("/api/scans/room/objects/absent").status_code == 404


def test_edits_go_together_are_undone_and_carry_over_to_a_rescan(connect, grounder, tmp_path):
    objects = [record | {"id": f"old/{number}"} for number, record in enumerate(demo_objects())]
    write_json(tmp_path / "flat.json", objects)
    client = connect(tmp_path / "flat.json")

    def edit(*edits, **query):
        return client.post("/api/scans/flat/edits", params=query, json={"edits": edits})

    def labels(scan="flat"):
        return {found["id"]: found["label"] for found in client.get(f"/api/scans/{scan}/objects").json()["objects"]}

    before, rename = labels(), {"kind": "rename", "id": "old/0", "label": "Dad's cot"}
    assert edit(rename, {"kind": "remove", "id": "absent"}).status_code == 422
    assert edit(rename, opening="another room's").status_code == 409
    assert client.delete("/api/scans/flat/edits/last").status_code == 409
    assert labels() == before
    edit(rename)
    added = edit({"kind": "add", "label": "kettle", "center": [0, 0, 1], "size": [0.2, 0.2, 0.3]}).json()["id"]
    assert labels() == before | {"old/0": "Dad's cot", added: "kettle"}
    client.delete("/api/scans/flat/edits/last")
    assert client.get("/api/scans/flat/objects/old/0").json()["corrected"]
    (tmp_path / "flat.scene").write_bytes(client.get("/api/scans/flat/scene").content)
    assert {found.id: found.label for found in grounder.index(tmp_path / "flat.scene").objects} == labels()

    later = [record | {"id": number} for number, record in enumerate(demo_objects())]
    chair = next(record for record in later if record["label"] == "chair")
    chair["center"] = np.add(chair["center"], [-0.6, 0, 0]).tolist()
    opened = client.post("/api/scans?name=later.json&previous=flat", content=json.dumps(later)).json()
    assert [moved.id for moved in api_shapes.Opened(**opened).changes.moved] == [f"old/{chair['id']}"]
    assert labels("later") == before | {"old/0": "Dad's cot"}


def test_a_live_scan_answers_from_what_has_come_and_keeps_its_corrections(connect):
    client, points = connect(), demo_room().points[::8]

    def npy(array):
        np.save(file := io.BytesIO(), array)
        return file.getvalue()

    def version():
        return client.get("/api/menu").json()["scans"][-1]["version"]

    assert client.post("/api/live?name=robot").json() == {"scan": "robot"}
    assert client.post("/api/ground", json={"scan": "robot", "text": "the bed"}).json()["verdict"] == "nothing"
    assert client.get("/api/scans/robot/points").status_code == 200
    empty = version()
    assert client.post("/api/live/robot/points", files={"points": npy(points)}).json() == {"added": 1, "dropped": 0}
    assert version() != empty
    best = client.get("/api/scans/robot/objects").json()["objects"][0]["id"]
    client.post("/api/scans/robot/edits", json={"edits": [{"kind": "rename", "id": best, "label": "dock 3"}]})

    Image.fromarray(np.full((24, 32), 1400, np.uint16)).save(depth := io.BytesIO(), "PNG")
    looking_down = [[1, 0, 0, 0], [0, -1, 0, -1], [0, 0, -1, 1.4], [0, 0, 0, 1]]
    for pose, counts in [(looking_down, [2, 0]), (np.zeros((4, 4)).tolist(), [2, 1])]:
        form = {"intrinsics": "[[90, 0, 16], [0, 90, 12], [0, 0, 1]]", "pose": json.dumps(pose)}
        added = client.post("/api/live/robot/frames", data=form, files={"depth": depth.getvalue()})
        assert list(added.json().values()) == counts
    assert client.get(f"/api/scans/robot/objects/{best}").json()["label"] == "dock 3"

    pickled = client.post("/api/live/robot/points", files={"points": npy(np.array([{}]))})
    assert (pickled.status_code, pickled.json()["detail"][:7]) == (422, "points:")
    assert client.post("/api/live/flat/points", files={"points": npy(points)}).status_code == 409
    assert client.delete("/api/scans/robot").status_code == 204
    assert connect(upload_mib=0).post("/api/live?name=robot").status_code == 403


NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-5, 5)
VECTORS = st.tuples(NUMBERS, NUMBERS, NUMBERS)
TEXTS = st.text(st.characters(exclude_categories=()), max_size=8) | st.sampled_from(["the chair on my left", "a\ud800"])


def test_any_finite_request_gets_valid_json_and_never_a_server_fault(connect):
    client = connect()

    @settings(max_examples=20, phases=[Phase.generate])
    @given(TEXTS, VECTORS, VECTORS, st.none() | st.tuples(VECTORS, VECTORS, VECTORS))
    def check(text, first, second, rotation):
        box = {"center": first, "size": np.abs(second).tolist()}
        requests = [
            ("scans?name=odd.json", [*demo_objects()[:2], {"label": text, **box}]),
            ("scans/flat/edits", {"edits": [{"kind": "add", "label": text, "rotation": rotation, **box}]}),
            ("ground", QUESTION | {"text": text, "details": True}),
            ("ground", QUESTION | {"viewpoint": {"position": first, "direction": second}}),
            ("ground", QUESTION | {"scan": "odd"}),
        ]
        for path, body in requests:
            response = client.post(
                f"/api/{path}", content=json.dumps(body), headers={"Content-Type": "application/json"}
            )
            assert response.status_code < 500
            json.loads(response.text, parse_constant=pytest.fail)
        for path in ("flat/room", "odd/room", "odd/objects?details=true", "odd/points"):
            assert client.get(f"/api/scans/{path}").status_code < 500
        client.delete("/api/scans/flat/edits/last")
        client.delete("/api/scans/odd")

    check()


def test_a_sets_descriptions_come_with_their_true_box(connect, tmp_path):
    folder = make_set(tmp_path / "set", ["bed", "chair"])
    (folder / "scans/flat.ply").unlink()
    write_json(folder / "mine.json", [{"scene_id": "flat", "object_id": n, "description": "the bed"} for n in (11, 12)])
    client = connect(folder)
    hit, miss = client.get("/api/scans/flat/descriptions?source=mine").json()
    assert (hit["truth"]["label"], hit["iou"]) == ("bed", pytest.approx(1))
    assert (miss["truth"]["label"], miss["iou"]) == ("chair", 0)


def test_the_true_box_is_drawn_where_its_points_are(connect, tmp_path):
    room, shift = demo_room(), np.array([7, -3, 2])
    bed = demo_objects()[0]
    write_scan(tmp_path / "set/scans/flat.ply", Scan(room.points[::8] + shift))
    write_json(tmp_path / "set/objects/flat.json", [bed | {"id": 1, "center": list(bed["center"] + shift)}])
    write_json(tmp_path / "set/mine.json", [{"scene_id": "flat", "object_id": 1, "description": "the bed"}])
    client = connect(tmp_path / "set")
    matrix = np.array(client.get("/api/scans/flat/room").json()["matrix"])
    truth = client.get("/api/scans/flat/descriptions?source=mine").json()[0]["truth"]
    assert truth["center"] == pytest.approx(matrix[:3] @ [*(bed["center"] + shift), 1])


def test_a_taken_port_or_a_missing_scan_is_one_message(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, error = cli("serve", "--port", taken.getsockname()[1])
    assert (status, "it is in use" in error) == (2, True)
    status, _, error = cli("serve", tmp_path / "absent.ply", "--port", 0)
    assert (status, "absent.ply" in error) == (2, True)
