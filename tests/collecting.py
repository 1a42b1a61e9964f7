"""A small generated set, real databases and scripted workers, for the annotation and web tests."""

import os
import secrets

import numpy as np
import pytest
from sqlalchemy import create_engine, make_url, text

from cross3dvg.annotation import answers, leasing, overview, workers
from cross3dvg.annotation.project import Project
from cross3dvg.files import write_json
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan

VIEW = {"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}
NUMBER_WORDS = str.maketrans({str(digit): letter for digit, letter in enumerate("abcdefghij")})


def make_set(folder, labels=("chair", "office chair"), scans=("flat",)):
    """Cubes in a row on a floor. Their ids count from 11, and the floor's is 0."""
    rng = np.random.default_rng(0)
    objects = [{"id": 0, "label": "floor", "center": [1.5, 0, 0], "size": [5, 3, 0.02]}]
    for place, label in enumerate(labels):
        center = [place % 4, place // 4 * 0.2 - 0.5, 0.3]
        objects.append({"id": 11 + place, "label": label, "center": center, "size": [0.6, 0.6, 0.6]})
    points = np.concatenate([o["center"] + rng.uniform(-0.5, 0.5, (1500, 3)) * o["size"] for o in objects])
    ids = np.repeat([o["id"] for o in objects], 1500)
    for scan in scans:
        write_scan(folder / "scans" / f"{scan}.ply", Scan(points), ids)
        write_json(folder / "objects" / f"{scan}.json", objects)
    return folder


def words_for(object_id):
    """A new description, from which `object_in` reads the object."""
    return f"the thing called {str(object_id).translate(NUMBER_WORDS)} {secrets.token_hex(6).translate(NUMBER_WORDS)}"


def object_in(description):
    return int("".join(str(ord(letter) - ord("a")) for letter in description.split()[3]))


def right_answer(kind, object_id, description):
    if kind == "describe":
        return {"text": words_for(object_id), "viewpoint": VIEW}
    return {"object_id": object_in(description)} if kind == "verify" else {"flag": "fine"}


class Person:
    def __init__(self, project, name, crowd_link=None):
        self.project = project
        self.shift = workers.join(project, (crowd_link or workers.invite(project, name)).secret, name)
        self.token = self.shift.token

    def turn(self):
        return leasing.next_turn(self.project, self.token)

    def task(self):
        return self.turn().task

    def skip(self):
        leasing.skip(self.project, self.token, (task := self.task()).id)
        return task

    def block(self, blocked=True):
        workers.set_blocked(self.project, self.shift.worker_id, blocked)

    def answer(self, task=None, **given):
        """The right answer unless another is given. Returns the task."""
        task = task or self.task()
        fields = given or right_answer(task.kind, task.object_id, task.text)
        answers.submit(self.project, self.token, task.id, answers.Answer(**fields))
        return task


def pair(project):
    return Person(project, "writer"), Person(project, "reader")


def counts(project, name):
    return {state: count for state, count in overview.report(project)[name].items() if count}


def work_until_done(*people):
    while [person.answer() for person in people if person.task()]:
        pass


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """Where an empty database of each kind is."""
    if request.param == "sqlite":
        yield str(tmp_path / "annotation.db")
        return
    if not (address := os.environ.get("CROSS3DVG_TEST_POSTGRES")):
        pytest.skip("needs CROSS3DVG_TEST_POSTGRES, the URL of a server on which the tests may create databases")
    name, url = f"cross3dvg_test_{secrets.token_hex(6)}", make_url(address)
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as server:
        server.execute(text(f"CREATE DATABASE {name}"))
        server.execute(text(f"ALTER DATABASE {name} SET synchronous_commit = off"))
        yield url.set(database=name).render_as_string(hide_password=False)
        # Not WITH (FORCE), which fails when the server's own vacuuming happens to be connected.
        ours = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = :name AND usename = current_user"
        server.execute(text(ours), {"name": name})
        server.execute(text(f"DROP DATABASE {name}"))
    engine.dispose()


@pytest.fixture
def open_project(tmp_path):
    """Opens the project in tmp_path/set, making a set of `labels` first if there is none."""
    opened = []

    def open_(labels=("chair",), database=None, **settings):
        if not (tmp_path / "set").exists():
            make_set(tmp_path / "set", labels)
        opened.append(Project(tmp_path / "set", database, **settings))
        return opened[-1]

    yield open_
    for project in opened:
        project.database.close()
