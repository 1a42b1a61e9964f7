import time
from dataclasses import asdict

import pytest
from collecting import VIEW, Person, counts, make_set, object_in, pair, words_for, work_until_done

from cross3dvg import InputError
from cross3dvg.annotation import decisions, exports, leasing, overview, workers
from cross3dvg.annotation.drafts import Draft
from cross3dvg.annotation.errors import DeniedError, ExpiredError


def test_a_failed_description_sends_its_object_back_until_two_are_accepted(open_project, database):
    project = open_project(database=database)
    writer, reader = pair(project)
    assert writer.answer().object_id == 11
    assert writer.task() is None, "nobody verifies their own words"
    reader.answer(flag="several")
    assert writer.answer().kind == "describe"
    reader.answer()
    assert counts(project, "objects") == {"open": 1}
    work_until_done(writer, reader)
    assert counts(project, "objects") == {"done": 1}
    assert counts(project, "descriptions") == {"accepted": 2, "rejected": 1}
    first = overview.report(project)["workers"][0]
    assert (first["written"], first["accepted"], first["rejected"]) == (3, 2, 1)
    assert [text.get("outcome") for text in overview.history(project, 2)["texts"]] == ["several", "right", "right"]


def test_a_verifier_is_told_nothing_but_the_words_and_the_room(open_project):
    writer, reader = pair(open_project())
    described = writer.answer()
    sheet = asdict(reader.task())
    assert sheet.pop("id") != described.id
    assert object_in(sheet.pop("text")) == 11
    assert sheet.pop("room_version") == described.room_version
    assert sheet == {"kind": "verify", "scan_id": "flat", "object_id": None, "draft": Draft(), "model_check": False}


def test_verification_does_not_follow_the_order_of_writing_or_of_ids(open_project):
    writer, reader = pair(open_project(["box"] * 14, per_object=1))
    written = [writer.answer().object_id for _ in range(14)]
    verified = [object_in(reader.answer().text) for _ in range(14)]
    assert sorted(verified) == sorted(written)
    assert verified not in (written, sorted(written))


def test_an_object_that_keeps_failing_is_set_aside_for_the_owner(open_project):
    project = open_project(max_failures=2)
    writer, reader = pair(project)
    for answer in ({"object_id": 0}, {"flag": "nothing"}):
        writer.answer()
        reader.answer(**answer)
    assert writer.task() is None
    (aside,) = overview.board(project)["set_aside"]
    decisions.decide(project, aside["id"], "retry")
    task = writer.task()
    decisions.decide(project, aside["id"], "drop")
    with pytest.raises(ExpiredError):
        writer.answer(task)
    assert counts(project, "objects") == {"dropped": 1}


def test_a_flagged_box_goes_to_others_and_earns_nothing(open_project):
    project = open_project(max_failures=2)
    writer, reader = pair(project)
    writer.answer(flag="bad_box")
    assert (writer.task(), writer.turn().done) == (None, 0)
    reader.answer(flag="bad_box")
    assert counts(project, "objects") == {"set_aside": 1}


def test_a_repeated_submission_counts_once(open_project, database):
    project = open_project(database=database)
    writer, reader = pair(project)
    sentence = {"text": words_for(11), "viewpoint": VIEW}
    writer.answer(writer.answer(**sentence), **sentence)
    verified = reader.answer(reader.answer())
    with pytest.raises(ExpiredError, match="already answered"):
        reader.answer(verified, flag="nothing")
    assert counts(project, "descriptions") == {"accepted": 1}
    assert leasing.next_turn(project, writer.token).done == 1


def test_a_lease_keeps_its_draft_and_passes_on_when_it_expires(open_project, database, monkeypatch):
    project = open_project(database=database, lease_minutes=10)
    (writer, reader), _ = pair(project), Person(project, "third")
    task = writer.task()
    leasing.save_draft(project, writer.token, task.id, Draft(text="half a\0 thought"))
    assert (writer.task().id, writer.task().draft.text) == (task.id, "half a thought")
    assert reader.task() is None

    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(ExpiredError):
        leasing.current_sheet(project, writer.token, task.id)
    taken = reader.task()
    assert (taken.object_id, taken.draft.text) == (11, "")
    with pytest.raises(ExpiredError):
        writer.answer(task)
    with pytest.raises(DeniedError):
        writer.answer(taken)

    later += 601
    reader.answer(taken)
    assert counts(project, "descriptions") == {"pending": 1}, "late work counts while nobody else has the task"


def test_a_skipped_task_goes_to_someone_else(open_project):
    project = open_project()
    writer, reader = pair(project)
    leasing.skip(project, writer.token, writer.task().id)
    assert writer.task() is None
    assert reader.task().object_id == 11


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"text": " \n", "viewpoint": VIEW}, "1 to 1,000 characters"),
        ({"text": "word " * 300, "viewpoint": VIEW}, "1 to 1,000 characters"),
        ({"text": "the chair . . .", "viewpoint": VIEW}, "at least 4 words"),
        ({"text": "it is the chair#11 there", "viewpoint": VIEW}, "the object's id"),
        ({"text": "It is object number eleven", "viewpoint": VIEW}, r"the object's id\. Say what it looks like"),
        ({"text": "the chair by the door"}, "viewpoint"),
    ],
)
def test_a_poor_description_is_refused_and_the_task_kept(open_project, answer, cause):
    writer = Person(open_project(), "writer")
    task = writer.task()
    with pytest.raises(InputError, match=cause):
        writer.answer(task, **answer)
    assert writer.task().id == task.id


def test_answers_must_suit_the_task(open_project):
    writer, reader = pair(open_project())
    sentence = words_for(11)
    writer.answer(text=sentence, viewpoint=VIEW)
    for answer in ({"object_id": 99}, {"flag": "fine"}, {"object_id": 11, "flag": "several"}, {"text": "a"}):
        with pytest.raises(InputError, match="Pick one"):
            reader.answer(**answer)
    reader.answer()
    with pytest.raises(InputError, match="already has that very description"):
        writer.answer(text=sentence.upper(), viewpoint=VIEW)


def test_blocking_takes_a_workers_descriptions_out_and_unblocking_puts_them_back(open_project, database):
    project = open_project(database=database, per_object=1)
    writer, reader = pair(project)
    work_until_done(writer, reader)
    before = exports.records(project)
    workers.set_blocked(project, writer.shift.worker_id, True)
    with pytest.raises(DeniedError):
        writer.task()
    assert exports.records(project) == []
    assert reader.task().kind == "describe"
    workers.set_blocked(project, writer.shift.worker_id, False)
    assert len(before) == 1
    assert exports.records(project) == before
    assert reader.task() is None


def test_a_crowd_worker_is_one_person_under_every_link_and_gets_a_code_at_the_quota(open_project):
    project = open_project(["chair", "table", "bed"])
    first, second = (workers.invite(project, name, "crowd", quota=2) for name in ("batch one", "batch two"))
    worker = Person(project, "A1B2", first)
    assert workers.join(project, first.secret, " a1b2").token == worker.token
    worker.answer()
    assert leasing.next_turn(project, worker.token).completion_code is None
    worker.answer()
    turn = leasing.next_turn(project, worker.token)
    assert turn.task is None
    assert [(row["worker"], row["done"], row["completion_code"]) for row in overview.completion_codes(project)] == [
        ("A1B2", 2, turn.completion_code)
    ]
    worker.token = workers.join(project, second.secret, "A1B2").token
    assert worker.answer().kind == "describe"
    assert worker.task() is None


def test_links_can_be_wrong_incomplete_or_withdrawn(open_project):
    project = open_project()
    crowd = workers.invite(project, "batch", "crowd")
    with pytest.raises(DeniedError):
        workers.join(project, "guess")
    for unfilled in ("", "{{%PROLIFIC_PID%}}"):
        with pytest.raises(InputError, match="worker id"):
            workers.join(project, crowd.secret, unfilled)
    token = workers.join(project, crowd.secret, "A1").token
    workers.revoke(project, crowd.id)
    with pytest.raises(DeniedError):
        leasing.next_turn(project, token)


def test_skipping_most_tasks_earns_no_code_until_they_are_done(open_project):
    project = open_project(["chair", "table", "bed"])
    worker = Person(project, "A1", workers.invite(project, "batch", "crowd", quota=10))
    worker.answer()
    worker.skip()
    worker.skip()
    assert (worker.turn().completion_code, worker.turn().skipped) == (None, 2)
    worker.answer(leasing.next_turn(project, worker.token, return_to_skipped=True).task)
    worker.skip()
    assert worker.turn().completion_code, "the work has run out, and most of it was done"


def test_a_withdrawn_link_gives_no_task_but_keeps_the_code_for_finished_work(open_project, database):
    project = open_project(["chair", "table"], database)
    link = workers.invite(project, "batch", "crowd", code="THANKS")
    worker = Person(project, "A1", link)
    worker.answer()
    held = worker.task()
    workers.revoke(project, link.id)
    with pytest.raises(DeniedError):
        leasing.current_sheet(project, worker.token, held.id)
    turn = Person(project, "A1", link).turn()
    assert (turn.task, turn.done, turn.completion_code, turn.reason) == (None, 1, "THANKS", "withdrawn")
    with pytest.raises(DeniedError):
        Person(project, "A2", link)
    assert len(overview.report(project)["workers"]) == 1


def test_a_draft_comes_back_with_its_object_and_the_newest_wins(open_project, database, monkeypatch):
    project = open_project(database=database)
    writer, other, _ = *pair(project), Person(project, "third")
    lost = writer.task()
    later = time.time() + 901
    monkeypatch.setattr(time, "time", lambda: later)
    other.task()
    newer = Draft(text="typed offline", viewpoint=VIEW, written=2)
    for draft in (newer, Draft(text="from the other device", written=1)):
        leasing.save_draft(project, writer.token, lost.id, draft)
    other.skip()
    back = writer.task()
    assert (back.id != lost.id, back.draft) == (True, newer)


def test_only_the_window_that_sent_a_description_may_mend_it_and_only_until_it_is_read(open_project):
    writer, reader = pair(open_project())

    def send(text, sender, written):
        writer.answer(task, text=text, viewpoint=VIEW, sender=sender, written=written)

    task = writer.task()
    send("the chair on the", "laptop", 1)
    send("the chair on the floor", "laptop", 2)
    for late in (("the chair on the", "laptop", 1), ("a seat for one person", "phone", 3)):
        with pytest.raises(ExpiredError, match="already submitted “the chair on the floor”"):
            send(*late)
    assert reader.task().text == "the chair on the floor"
    with pytest.raises(ExpiredError):
        send("the chair on the floor there", "laptop", 4)


def test_two_workers_are_never_both_shown_an_object_that_one_must_verify(open_project):
    project = open_project(["chair", "table", "bed"])
    people = pair(project)
    work_until_done(*people)
    assert counts(project, "objects") == {"done": 3}
    assert [worker["written"] % 2 for worker in overview.report(project)["workers"]] == [0, 0]


def test_with_a_third_worker_someone_new_writes_the_second_description(open_project):
    project = open_project()
    (writer, reader), third = pair(project), Person(project, "third")
    writer.answer()
    reader.answer()
    assert reader.answer().kind == "describe"
    assert writer.task() is None, "the first writer knows the answer"
    assert third.answer().kind == "verify"


def test_the_owner_is_shown_why_nobody_takes_an_object(open_project, database, monkeypatch):
    project = open_project(database=database)
    assert counts(project, "stalled") == {"nobody": 1}
    writer, reader = pair(project)
    writer.answer(flag="bad_box")
    reader.answer(flag="bad_box")
    assert [(row["object_id"], row["reason"]) for row in overview.board(project)["stuck"]] == [(11, "declined")]
    decisions.send_back_declined(project)
    writer.answer()
    assert (reader.task(), counts(project, "stalled")) == (None, {"needs_someone_new": 1})
    third = Person(project, "third")
    third.skip()
    assert overview.history(project, 2)["skipped_by"] == ["third"]
    decisions.decide(project, 2, "retry")
    assert counts(project, "stalled") == {}
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert counts(project, "stalled") == {"away": 1}
    assert third.task().kind == "verify"


def test_blocking_undoes_failures_flags_waiting_descriptions_and_verdicts(open_project, database):
    project = open_project(["box"] * 4, database, per_object=1, max_failures=1)
    careless, careful = Person(project, "careless"), Person(project, "careful")
    careless.answer()
    careful.answer(flag="nothing")
    careless.answer(flag="bad_box")
    careful.answer()
    careless.answer(flag="several")
    careless.answer()
    assert counts(project, "objects") == {"set_aside": 3, "open": 1}
    careless.block()
    assert (counts(project, "objects"), counts(project, "descriptions")) == ({"open": 4}, {"pending": 1})
    assert {row["state"] for row in overview.work_of(project, careless.shift.worker_id)["texts"]} == {"blocked"}
    work_until_done(Person(project, "newcomer"), careful)
    assert counts(project, "objects") == {"done": 4}


def test_held_rooms_reach_workers_only_once_approved(open_project, database, tmp_path):
    make_set(tmp_path / "set", ["chair"], scans=["flat", "loft"])
    project = open_project(database=database, hold_rooms=True)
    writer = Person(project, "writer")
    assert (writer.turn().reason, counts(project, "stalled")) == ("rooms_held", {"room_held": 2})
    decisions.approve(project, "loft", True)
    assert (writer.answer().scan_id, writer.task()) == ("loft", None)
    decisions.hold_rooms(project, False)
    assert writer.task().scan_id == "flat"
