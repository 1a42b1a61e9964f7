import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from xml.etree import ElementTree

import pytest
from browsing import served
from collecting import Person, counts, make_set, pair, right_answer, work_until_done
from starlette.testclient import TestClient

from cross3dvg.annotation import exports, overview, workers
from cross3dvg.web import mturk
from cross3dvg.web.access import Access
from cross3dvg.web.collect import collect_app
from cross3dvg.web.set_rooms import SetRooms


def client_of(project, token="", platforms=()):
    app = collect_app(project, SetRooms(project), Access(), platforms)
    return TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {token}"})


def test_only_the_owners_token_opens_the_owners_routes(open_project):
    project = open_project()
    worker = Person(project, "writer")
    for token in ("", worker.token, worker.shift.invitation.secret):
        client = client_of(project, token)
        for path in ("overview", "export", "codes", "rooms/flat/points", "workers/1"):
            assert client.get(f"/api/owner/{path}").status_code == 401
        assert client.put("/api/owner/workers/1", json={"blocked": True}).status_code == 401
    owner = client_of(project, project.owner_token)
    assert owner.get("/api/owner/overview").json()["workers"][0]["name"] == "writer"
    for path in ("targets/999", "workers/999", "rooms/nowhere", "rooms/%00/points"):
        assert owner.get(f"/api/owner/{path}").status_code == 404


def test_a_worker_reaches_a_scan_only_while_holding_its_task(open_project):
    project = open_project()
    writer, other = Person(project, "writer"), Person(project, "other")
    path = f"/api/work/tasks/{writer.task().id}"
    own = client_of(project, writer.token)
    for part in ("points", "objects", "photos"):
        assert own.get(f"{path}/{part}").status_code == 200
        assert client_of(project, other.token).get(f"{path}/{part}").status_code == 403
    assert client_of(project).get(f"{path}/points").status_code == 403
    writer.answer()
    assert own.get(f"{path}/points").status_code == 409
    assert own.get("/api/scans/flat/points").status_code == 404


def test_a_damaged_scan_is_named_to_the_owner_and_not_to_the_worker(open_project, caplog):
    project = open_project()
    project.set.scan_path("flat").write_text("ply\n")
    writer = Person(project, "writer")
    response = client_of(project, writer.token).get(f"/api/work/tasks/{writer.task().id}/points")
    assert response.json() == {"detail": "This room cannot be opened. Please skip the task."}
    assert "flat.ply" in caplog.text


def test_what_a_verifier_receives_is_the_same_whichever_object_is_meant(open_project):
    project = open_project(["chair", "table"], per_object=1)
    writer, reader = Person(project, "writer"), Person(project, "reader")
    writer.answer()
    writer.answer()
    client, received = client_of(project, reader.token), []
    for _ in range(2):
        task = client.post("/api/work/next").json()["task"]
        path = f"/api/work/tasks/{task['id']}"
        assert client.get(path).json() == task
        responses = [client.get(f"{path}/{part}") for part in ("points", "objects", "photos", "photos/0")]
        responses.append(client.post(f"{path}/check", json={"text": task["text"]}))
        responses.append(client.post(f"{path}/answer", json={"object_id": 11}))
        assert [response.status_code for response in responses] == [200, 200, 403, 403, 403, 204]
        received.append([task | {"id": "", "text": ""}, *(response.content for response in responses)])
    assert received[0] == received[1]


def test_the_model_check_names_all_the_other_objects_that_a_vague_draft_fits(open_project):
    project = open_project(["chair"] * 18, model_check=True)
    writer, reader = pair(project)
    task = writer.task()
    result = (
        client_of(project, writer.token).post(f"/api/work/tasks/{task.id}/check", json={"text": "the chair"}).json()
    )
    assert (result["fits"], sorted([*result["others"], task.object_id])) == (True, list(range(11, 29)))
    writer.answer()
    writer.answer()
    for _ in range(2):
        verifying = f"/api/work/tasks/{reader.task().id}/check"
        assert client_of(project, reader.token).post(verifying, json={"text": "a chair"}).status_code == 403
        reader.answer()
    assisted = {record["object_id"]: record["model_assisted"] for record in exports.records(project)}
    assert (assisted.pop(str(task.object_id)), list(assisted.values())) == (True, [False])


def test_the_model_check_works_without_the_text_encoder(open_project, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSS3DVG_TEXT_ENCODER", str(tmp_path))
    project = open_project(model_check=True)
    writer = Person(project, "writer")
    client, path = client_of(project, writer.token), f"/api/work/tasks/{writer.task().id}/check"
    assert client.post(path, json={"text": "the chair"}).json()["fits"]
    assert "zorblaxian" in client.post(path, json={"text": "the zorblaxian chair"}).json()["notes"][0]


def test_a_model_check_that_cannot_answer_says_so_and_is_not_recorded_as_help(open_project):
    project = open_project(model_check=True)
    writer, reader = pair(project)
    project.set.table_path("flat").write_text("damaged")
    response = client_of(project, writer.token).post(
        f"/api/work/tasks/{writer.task().id}/check", json={"text": "a chair"}
    )
    assert (response.status_code, "cannot check" in response.json()["detail"]) == (422, True)
    writer.answer()
    reader.answer()
    assert [record["model_assisted"] for record in exports.records(project)] == [False]


def test_the_owners_corrections_reach_the_set_the_tasks_and_the_exports(open_project, database):
    project = open_project(["trash can", "chair", "chair"], database, per_object=1)
    writer, reader = pair(project)
    work_until_done(writer, reader)
    path, _ = exports.export(project, "mine")
    first_file = json.loads(project.set.table_path("flat").read_text())
    owner = client_of(project, project.owner_token)

    def change(*edits, confirmed=False):
        return owner.post(f"/api/owner/rooms/flat/edits?confirmed={confirmed}", json={"edits": edits})

    def exported():
        return {record["object_id"]: record["object_name"] for record in json.loads(path.read_text())}

    change({"kind": "rename", "id": 11, "label": "arm chair"})
    merge = {"kind": "merge", "ids": [12, 13]}
    assert (change(merge).status_code, "1 accepted description out" in change(merge).text) == (409, True)
    change(merge, confirmed=True)
    assert exported() == {"11": "arm_chair", "12": "chair"}
    assert set(project.set.labelled_scan("flat")[1]) == {0, 11, 12}
    assert owner.put("/api/owner/targets/4", json={"decision": "retry"}).status_code == 422
    turned = {"center": [3, 1, 0.5], "size": [0.8, 0.2, 1], "rotation": [[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]]}
    added = change({"kind": "add", "label": "lamp", **turned}).json()["objects"][-1]
    assert (added["id"], added["size"]) == (14, pytest.approx(turned["size"])), "13 belongs to the merged object"
    assert writer.task().object_id == 14
    assert change(*({"kind": "remove", "id": id} for id in (0, 11, 12, 14)), confirmed=True).status_code == 422
    assert counts(open_project(database=database), "objects") == {"done": 2, "open": 1}

    for _ in range(2):
        assert owner.post("/api/owner/rooms/flat/undo").json()["can_undo"]
    assert exported() == {"11": "arm_chair", "12": "chair", "13": "chair"}
    assert writer.task() is None
    assert json.loads((project.set.folder / "meta/original-objects/flat.json").read_text()) == first_file


def test_correcting_a_flagged_box_sends_its_object_back(open_project):
    project = open_project(["chair", "table"], max_failures=1)
    writer = Person(project, "writer")
    writer.answer(flag="bad_box")
    writer.answer(flag="bad_box")
    edit = {"kind": "reshape", "id": 12, "center": [1, -0.5, 0.3], "size": [0.7, 0.7, 0.6]}
    client_of(project, project.owner_token).post("/api/owner/rooms/flat/edits", json={"edits": [edit]})
    assert (writer.task().object_id, counts(project, "objects")) == (12, {"open": 1, "set_aside": 1})


@pytest.mark.parametrize(
    "body", ['{"text": "a \\ud800 b c d"}', '{"viewpoint": {"position": [NaN, 0, 0]}}', '{"object_id": 1e99}', "[", "7"]
)
def test_malformed_answers_get_one_sentence(open_project, body):
    project = open_project()
    writer = Person(project, "writer")
    path, headers = f"/api/work/tasks/{writer.task().id}/answer", {"Content-Type": "application/json"}
    response = client_of(project, writer.token).post(path, content=body, headers=headers)
    assert (response.status_code, type(response.json()["detail"])) == (422, str)


def test_external_questions_name_the_link_and_hand_in_only_to_known_platforms(open_project):
    project = open_project()
    client = client_of(project, project.owner_token, ["https://platform.invalid"])
    made = client.post("/api/owner/invitations", json={"name": "batch", "kind": "mturk"}).json()
    assert ElementTree.fromstring(made["question"]).findtext(f"{{{mturk.NAMESPACE}}}ExternalURL") == made["link"]

    def join(submit_to):
        arrival = {"invite": made["link"].split("=")[1], "workerId": "A1", "assignmentId": "3X"}
        return client.post("/api/work/join", json=arrival | {"turkSubmitTo": submit_to})

    assert join("https://platform.invalid/").json()["submit_url"] == "https://platform.invalid/mturk/externalSubmit"
    for forged in ("https://platform.invalid.other.invalid", "https://platform.invalid@other.invalid", "javascript:1"):
        assert join(forged).status_code == 403
    assert "https://platform.invalid; form-action" in client.get("/work").headers["content-security-policy"]
    assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]


class Crowd:
    """Workers who, like the page, repeat each request until the server answers it."""

    def __init__(self, address, secret):
        self.address, self.secret = address, secret
        self.acknowledged, self.repeats = [], 0
        self.halfway = threading.Event()
        self.deadline = time.monotonic() + 120

    def post(self, path, token="", body=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        while time.monotonic() < self.deadline:
            try:
                with closing(HTTPConnection(self.address, timeout=60)) as connection:
                    connection.request("POST", f"/api/work/{path}", json.dumps(body), headers)
                    response = connection.getresponse()
                    content = response.read()
                assert response.status in (200, 204), content
                return content and json.loads(content)
            except (OSError, HTTPException):
                self.repeats += 1
                time.sleep(0.5)
        raise TimeoutError(path)

    def work(self, number):
        token = self.post("join", body={"invite": self.secret, "worker": f"W{number}"})["token"]
        while task := self.post("next", token)["task"]:
            answer = right_answer(task["kind"], task["object_id"], task["text"])
            self.post(f"tasks/{task['id']}/answer", token, answer)
            self.acknowledged.append((task["kind"], answer.get("text") or task["text"]))
            if len(self.acknowledged) >= 60:
                self.halfway.set()


def test_fifty_workers_lose_and_double_nothing_when_the_server_is_killed(open_project, database, tmp_path):
    folder = make_set(tmp_path / "set", ["box"] * 25, scans=["flat", "loft"])
    project = open_project(database=database)
    secret = workers.invite(project, "batch", "crowd", quota=1000).secret
    project.database.close()
    command = ("annotate", folder, "--database", database, "--rate", 10_000)
    with ThreadPoolExecutor(50) as pool:
        with served(*command) as first:
            crowd = Crowd(first.url.removeprefix("http://"), secret)
            shifts = [pool.submit(crowd.work, number) for number in range(50)]
            assert crowd.halfway.wait(60)
            first.process.kill()
        with served(*command, port=int(first.url.rpartition(":")[2])):
            for shift in shifts:
                shift.result()
            # The last descriptions may be left, and only someone who has not seen their objects can verify them.
            for number in (50, 51, 52, 53):
                crowd.work(number)

    assert crowd.repeats, "the kill interrupted nobody"
    stored = Counter(record["description"] for record in exports.records(project))
    for kind in ("describe", "verify"):
        assert Counter(text for done, text in crowd.acknowledged if done == kind) == stored
    assert len(stored) == stored.total() == 100
    assert sum(row["done"] for row in overview.completion_codes(project)) == 200
