"""Processor time of the annotation workflow in a large project that is half done. PostgreSQL's own is not counted.

python benchmarks/annotating.py [--rooms N] [--database URL]
"""

import itertools
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tyro
from sqlalchemy import insert, select, true

from cross3dvg.annotation import answers, leasing, overview, workers
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Job, Lease, Shift, Target, Text
from cross3dvg.annotation.workflow import advance
from cross3dvg.files import write_json

OBJECTS_A_ROOM = 30
WORKERS = 20
TASKS = 60
VIEW = {"position": [0, 0, 1.6], "direction": [0, 1, 0]}


def main(rooms: int = 300, database: str | None = None) -> None:
    seconds = defaultdict(list)

    def timed(name: str, work: Callable[..., Any], *arguments: Any) -> Any:
        start = time.process_time()
        result = work(*arguments)
        seconds[name].append(time.process_time() - start)
        return result

    with tempfile.TemporaryDirectory() as folder:
        write_set(Path(folder), rooms)
        project = timed("first start", Project, folder, database)
        shifts = [workers.join(project, workers.invite(project, f"worker {n}").secret) for n in range(WORKERS)]
        finish_half(project, shifts)
        timed("restart", Project, folder, database).database.close()
        for number, shift in zip(range(TASKS), itertools.cycle(shifts)):
            task = timed("next task", leasing.next_turn, project, shift.token).task
            words = answers.Answer(text=f"it is the {'very ' * number}plain box", viewpoint=VIEW)
            answer = words if task.kind == "describe" else answers.Answer(flag="several")
            timed("answer", answers.submit, project, shift.token, task.id, answer)
        for blocked in (True, False, True):
            timed("block a worker", workers.set_blocked, project, shifts[0].worker_id, blocked)
            board = timed("the owner's page", overview.board, project)
        project.database.close()
    print(f"{rooms * OBJECTS_A_ROOM:,} objects, {board['descriptions']['accepted']:,} accepted descriptions")
    for name, values in seconds.items():
        print(f"{name}: {1000 * statistics.median(values):.1f} ms")


def write_set(folder: Path, rooms: int) -> None:
    """The workflow never reads the points."""
    boxes = [{"label": "box", "center": [place, 0, 0], "size": [1, 1, 1]} for place in range(OBJECTS_A_ROOM)]
    (folder / "scans").mkdir()
    for room in range(rooms):
        (folder / f"scans/{room}.ply").touch()
        write_json(folder / f"objects/{room}.json", boxes)


def finish_half(project: Project, shifts: list[Shift]) -> None:
    """Write the rows of two accepted descriptions for every other object."""
    texts, tasks, leases, turns = [], [], [], itertools.cycle(shifts)
    with project.database.writing() as session:
        for target in session.scalars(select(Target)).all()[::2] * 2:
            number, writer, about = -len(texts) - 1, next(turns), {"target_id": target.id}
            texts.append(about | {"id": number, "text": f"words {number}", "author_id": writer.worker_id})
            for shift, kind, outcome in ((writer, "describe", "written"), (next(turns), "verify", "right")):
                task = {"id": -len(tasks) - 1, "kind": kind, "scan_id": target.scan_id, "rank": 0, "open": False}
                tasks.append(about | task | {"text_id": number if kind == "verify" else None})
                turn = {"task_id": task["id"], "worker_id": shift.worker_id, "shift_id": shift.id, "state": "done"}
                leases.append(about | turn | {"outcome": outcome, "showed_object": kind == "describe", "finished": 0})
        for table, rows in ((Text, texts), (Job, tasks), (Lease, leases)):
            session.connection().execute(insert(table), rows)
        advance(session, project.settings, true())


if __name__ == "__main__":
    tyro.cli(main)
