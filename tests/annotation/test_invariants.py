"""A seeded state machine: workers and the owner act at random, beside a plain record of what they did."""

import json
import os
import random
import secrets
import time
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace

import pytest
from collecting import VIEW, Person, make_set, object_in, words_for

from cross3dvg import InputError
from cross3dvg.annotation import audits, decisions, exports, leasing, overview, stalls, workers
from cross3dvg.annotation.errors import DeniedError, ExpiredError
from cross3dvg.annotation.project import Project

SEEDS = range(int(os.environ.get("CROSS3DVG_TEST_SEEDS", 1)))
STEPS = 200
OBJECTS = range(11, 19)
PER_OBJECT, MAX_FAILURES = 2, 2


@dataclass
class Deed:
    worker: str
    outcome: str
    forgiven: bool = False


@dataclass
class Thing:
    """All that has happened to one object."""

    writers: dict = field(default_factory=dict)
    verdicts: dict = field(default_factory=dict)
    flags: list = field(default_factory=list)
    shown_to: set = field(default_factory=set)
    dropped: bool = False
    removed: bool = False


class Study:
    WEIGHTS = {  # noqa: RUF012
        **{"work": 60, "skip": 4, "take": 4, "answer_late": 3, "wait": 3, "hire": 1, "withdraw": 0.5, "block": 4},
        **{"decide": 4, "remove": 1, "restore": 2, "hold": 1, "export": 3, "audit": 2, "cancel": 1},
        **{"restart": 2, "roll_call": 5},
    }

    def __init__(self, folder, database, chance, monkeypatch):
        self.folder, self.database, self.chance, self.now = folder, database, chance, time.time() + 60
        monkeypatch.setattr(time, "time", self.clock)
        monkeypatch.setattr(secrets, "SystemRandom", lambda: chance)
        make_set(folder, ["box"] * len(OBJECTS))
        self.project = Project(folder, database, per_object=PER_OBJECT, max_failures=MAX_FAILURES)
        self.whole_table = self.project.table("flat")
        self.things = {number: Thing() for number in OBJECTS}
        self.people, self.blocked, self.taken, self.judged, self.audit_ids = {}, set(), {}, Counter(), []
        self.audit_answers = []
        for _ in range(3):
            self.hire()

    def clock(self):
        self.now += 0.001
        return self.now

    # What the record says should be so.

    def verdict(self, thing, text):
        return next((deed for deed in reversed(thing.verdicts[text]) if deed.worker not in self.blocked), None)

    def outcomes(self, thing):
        return {text: self.verdict(thing, text) for text, name in thing.writers.items() if name not in self.blocked}

    def accepted(self, thing):
        return {text for text, deed in self.outcomes(thing).items() if deed and deed.outcome == "right"}

    def state(self, thing):
        failures = [deed for deed in self.outcomes(thing).values() if deed and deed.outcome != "right"] + thing.flags
        if thing.removed or thing.dropped:
            return "excluded" if thing.removed else "dropped"
        if len(self.accepted(thing)) >= PER_OBJECT:
            return "done"
        counting = [deed for deed in failures if not deed.forgiven and deed.worker not in self.blocked]
        return "set_aside" if len(counting) >= MAX_FAILURES else "open"

    def check(self):
        """Nothing that a blocked worker did counts, in the figures or in any export."""
        report = overview.report(self.project)
        states = Counter(map(self.state, self.things.values()))
        assert report["objects"] == {state: states[state] for state in report["objects"]}
        kept = [thing for thing in self.things.values() if not (thing.dropped or thing.removed)]
        accepted = set().union(*map(self.accepted, kept))
        assert report["descriptions"]["accepted"] == len(accepted)
        answered = sum(audit[name]["n"] for audit in report["audits"] for name in ("need_refine", "accuracy"))
        assert answered <= sum(name not in self.blocked for name in self.audit_answers)
        for path in self.folder.glob("*.json"):
            assert {record["description"] for record in json.loads(path.read_text())} <= accepted

    # Workers.

    def task_of(self, name):
        try:
            task = self.people[name].task()
        except DeniedError:
            return None
        if task and self.taken.get(name, replace(task, id="")).id != task.id:
            self.taken[name], thing = task, self.thing_of(task)
            if task.kind != "describe":
                assert thing.writers[task.text] != name, "they judge their own words"
                assert not self.judged[name, task.text], "they judge the same words twice"
            if task.kind == "verify":
                assert name not in thing.shown_to, "they have seen the answer"
            else:
                thing.shown_to.add(name)
        return task

    def thing_of(self, task):
        return self.things[task.object_id or object_in(task.text)]

    def answer(self, name, task):
        thing, is_poor = self.thing_of(task), self.chance.random() < 0.25
        if task.kind == "describe" and is_poor:
            self.people[name].answer(task, flag="bad_box")
            thing.flags.append(Deed(name, "bad_box"))
        elif task.kind == "describe":
            self.people[name].answer(task, text=(text := words_for(task.object_id)), viewpoint=VIEW)
            thing.writers[text], thing.verdicts[text] = name, []
        else:
            before = self.verifications()
            self.people[name].answer(task, **{"flag": "nothing"} if is_poor and task.kind == "verify" else {})
            self.judged[name, task.text] += 1
            if self.verifications() > before:
                thing.verdicts[task.text].append(Deed(name, "nothing" if is_poor else "right"))
            else:
                self.audit_answers.append(name)
        del self.taken[name]

    def verifications(self):
        """A worker cannot tell a verification from an audit's search."""
        with self.project.database.engine.connect() as connection:
            query = "SELECT count(outcome) FROM leases JOIN tasks ON tasks.id = task_id WHERE kind = 'verify'"
            return connection.exec_driver_sql(query).scalar()

    def someone(self):
        return self.chance.choice(list(self.people))

    def work(self):
        if task := self.task_of(name := self.someone()):
            self.answer(name, task)

    def take(self):
        self.task_of(self.someone())

    def skip(self):
        if task := self.task_of(name := self.someone()):
            leasing.skip(self.project, self.people[name].token, task.id)

    def answer_late(self):
        if task := self.taken.get(name := self.someone()):
            with suppress(DeniedError, ExpiredError):
                self.answer(name, task)

    def wait(self):
        self.now += 1000

    def roll_call(self):
        """While the owner is told of no reason for an unfinished object, somebody gets a task; and the reverse."""
        self.wait()
        with self.project.database.reading() as session:
            away = stalls.stalled_tasks(session, self.project.settings)
        unfinished = {number for number, thing in self.things.items() if self.state(thing) == "open"}
        assert sorted(task["object_id"] for task in away if not task["audit_id"]) == sorted(unfinished)
        begun = {task.id for task in self.taken.values()}
        tasks = {name: self.task_of(name) for name in self.people}
        if any(task["reason"] == "away" for task in away):
            assert any(tasks.values())
        else:
            assert {task.id for task in tasks.values() if task} <= begun
        with self.project.database.reading() as session:
            explained = stalls.stalled_tasks(session, self.project.settings)
        assert "away" not in {task["reason"] for task in explained}
        if not any(tasks.values()):
            assert [task["id"] for task in explained] == [task["id"] for task in away]

    # The owner.

    def hire(self):
        name = f"worker {len(self.people)}"
        self.people[name] = Person(self.project, name)

    def withdraw(self):
        workers.revoke(self.project, self.people[self.someone()].shift.invitation_id)
        self.hire()

    def block(self):
        name = (
            self.chance.choice(sorted(self.blocked)) if self.blocked and self.chance.random() < 0.7 else self.someone()
        )
        self.blocked ^= {name}
        self.people[name].block(name in self.blocked)

    def decide(self):
        number, decision = self.chance.choice(OBJECTS), self.chance.choice(["retry", "retry", "retry", "drop"])
        thing = self.things[number]
        with pytest.raises(InputError) if thing.removed else nullcontext():
            decisions.decide(self.project, number - OBJECTS[0] + 2, decision, confirmed=True)
            thing.dropped = decision == "drop"
            for deed in sum(thing.verdicts.values(), thing.flags):
                deed.forgiven |= decision == "retry"

    def remove(self):
        self.things[self.chance.choice(OBJECTS)].removed = True
        self.write_room()

    def restore(self):
        for thing in self.things.values():
            thing.removed = False
        self.write_room()

    def write_room(self):
        rows = [0, *(row for row, thing in enumerate(self.things.values(), 1) if not thing.removed)]
        decisions.correct(self.project, "flat", lambda *_: self.whole_table.take(rows), confirmed=True)

    def hold(self):
        decisions.hold_rooms(self.project, True)
        self.roll_call()
        decisions.hold_rooms(self.project, False)

    def export(self):
        with suppress(InputError):
            exports.export(self.project, self.chance.choice(["first", "second"]))

    def audit(self):
        source = self.chance.choice([None, *self.project.set.text_names()])
        with suppress(InputError):
            self.audit_ids.append(audits.start_audit(self.project, source, 1, self.chance.randrange(99)))

    def cancel(self):
        if self.audit_ids:
            audits.cancel_audit(self.project, self.chance.choice(self.audit_ids))

    def restart(self):
        """No action stops the project from starting."""
        self.project.database.close()
        self.project = Project(self.folder, self.database)
        for person in self.people.values():
            person.project = self.project


@pytest.mark.parametrize("seed", SEEDS)
def test_the_invariants_hold_whatever_workers_and_the_owner_do(database, seed, tmp_path, monkeypatch):
    chance = random.Random(f"{seed} {'://' in database}")
    study = Study(tmp_path / "set", database, chance, monkeypatch)
    try:
        for step in [*chance.choices(list(Study.WEIGHTS), Study.WEIGHTS.values(), k=STEPS), "restart", "roll_call"]:
            getattr(study, step)()
            study.check()
        assert len(study.judged) >= 10, "too little happened to show anything"
    finally:
        study.project.database.close()
