import time
from dataclasses import asdict

import pytest
from collecting import VIEW, Person, object_in, words_for, work_until_done

from cross3dvg import InputError
from cross3dvg.annotation import exports, leasing, overview, workers
from cross3dvg.annotation.errors import DeniedError, ExpiredError


def pair(project):
    return Person(project, "writer"), Person(project, "reader")


def counts(project, name):
    return {state: count for state, count in overview.report(project)[name].items() if count}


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
    assert sheet == {"kind": "verify", "scan_id": "flat", "object_id": None, "draft": "", "model_check": False}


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
    (aside,) = overview.listings(project)["set_aside"]
    overview.decide(project, aside["id"], "retry")
    task = writer.task()
    overview.decide(project, aside["id"], "drop")
    with pytest.raises(ExpiredError):
        writer.answer(task)
    assert counts(project, "objects") == {"dropped": 1}


def test_a_flagged_box_goes_to_others_and_earns_nothing(open_project):
    project = open_project(max_failures=2)
    writer, reader = pair(project)
    writer.answer(flag="bad_box")
    assert leasing.next_turn(project, writer.token) == leasing.Turn(None, 0, None, None)
    reader.answer(flag="bad_box")
    assert counts(project, "objects") == {"set_aside": 1}


def test_a_repeated_submission_counts_once(open_project, database):
    project = open_project(database=database)
    writer, reader = pair(project)
    writer.answer(writer.answer())
    reader.answer(reader.answer(), flag="nothing")
    assert counts(project, "descriptions") == {"accepted": 1}
    assert leasing.next_turn(project, writer.token).done == 1


def test_a_lease_keeps_its_draft_and_passes_on_when_it_expires(open_project, database, monkeypatch):
    project = open_project(database=database, lease_minutes=10)
    writer, reader = pair(project)
    task = writer.task()
    leasing.save_draft(project, writer.token, task.id, "half a\0 thought")
    assert (writer.task().id, writer.task().draft) == (task.id, "half a thought")
    assert reader.task() is None

    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(ExpiredError):
        leasing.current_sheet(project, writer.token, task.id)
    taken = reader.task()
    assert (taken.object_id, taken.draft) == (11, "")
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
        reader.answer(text=sentence.upper(), viewpoint=VIEW)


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
    worker = Person(project, "unused")
    worker.token = workers.join(project, first.secret, "A1B2").token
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
