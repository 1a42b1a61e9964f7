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
from collecting import Person, make_set, right_answer
from starlette.testclient import TestClient

from cross3dvg.annotation import exports, overview, workers
from cross3dvg.web import mturk
from cross3dvg.web.access import Access
from cross3dvg.web.collect import collect_app
from cross3dvg.web.set_rooms import SetRooms


def client_of(project, token="", platforms=()):
    app = collect_app(project, SetRooms(project.set), Access(), platforms)
    return TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {token}"})


def test_only_the_owners_token_opens_the_owners_routes(open_project):
    project = open_project()
    worker = Person(project, "writer")
    for token in ("", worker.token, worker.shift.invitation.secret):
        client = client_of(project, token)
        for path in ("overview", "export", "codes", "targets/2/points"):
            assert client.get(f"/api/owner/{path}").status_code == 401
        assert client.put("/api/owner/workers/1", json={"blocked": True}).status_code == 401
    owner = client_of(project, project.owner_token)
    assert owner.get("/api/owner/overview").json()["workers"][0]["name"] == "writer"
    assert owner.get("/api/owner/targets/999").status_code == 404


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
        responses = [client.get(f"{path}/{part}") for part in ("points", "objects", "photos", "photos/0")]
        responses.append(client.post(f"{path}/check", json={"text": task["text"]}))
        responses.append(client.post(f"{path}/answer", json={"object_id": 11}))
        assert [response.status_code for response in responses] == [200, 200, 403, 403, 403, 204]
        received.append([task | {"id": "", "text": ""}, *(response.content for response in responses)])
    assert received[0] == received[1]


def test_the_model_check_names_the_other_objects_that_a_draft_fits(open_project):
    project = open_project(["chair", "chair"], model_check=True)
    writer, reader = Person(project, "writer"), Person(project, "reader")
    task = writer.task()
    result = client_of(project, writer.token).post(f"/api/work/tasks/{task.id}/check", json={"text": "a chair"})
    assert result.json() == {"fits": True, "others": [23 - task.object_id]}
    writer.answer()
    verifying = f"/api/work/tasks/{reader.task().id}/check"
    assert client_of(project, reader.token).post(verifying, json={"text": "a chair"}).status_code == 403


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
            # The last worker's own description may be left, and only someone else can verify it.
            for number in (50, 51, 50, 51):
                crowd.work(number)

    assert crowd.repeats, "the kill interrupted nobody"
    stored = Counter(record["description"] for record in exports.records(project))
    for kind in ("describe", "verify"):
        assert Counter(text for done, text in crowd.acknowledged if done == kind) == stored
    assert len(stored) == stored.total() == 100
    assert sum(row["done"] for row in overview.completion_codes(project)) == 200
