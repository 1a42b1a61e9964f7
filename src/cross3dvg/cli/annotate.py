import json as json_module
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import tyro

from cross3dvg.annotation import exports, overview
from cross3dvg.annotation.own_scans import add_scans
from cross3dvg.annotation.project import Project
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.web.access import Access
from cross3dvg.web.collect import collect_app
from cross3dvg.web.server import Listener
from cross3dvg.web.set_rooms import SetRooms


def run(
    folder: Annotated[Path, tyro.conf.arg(metavar="SET")],
    scans: Annotated[tuple[Path, ...], tyro.conf.arg(metavar="SCAN ...")] = (),
    /,
    export: str | None = None,
    status: bool = False,
    json: bool = False,
    per_object: int | None = None,
    max_failures: int | None = None,
    lease_minutes: float | None = None,
    min_words: int | None = None,
    model_check: Literal["on", "off"] | None = None,
    hold_rooms: Literal["on", "off"] | None = None,
    database: str | None = None,
    access: Annotated[Access, tyro.conf.arg(name="")] = Access(rate=100),  # noqa: B008
    platforms: tuple[str, ...] = (),
    model: Path | None = None,
    up: str | None = None,
    unit: str | None = None,
    no_appearance: bool = False,
) -> None:
    """Collect and verify descriptions in the browser. Settings are remembered from one start to the next.

    Args:
        folder: A prepared set, or a new folder for the scans that follow.
        scans: Your own scans, to add to the set with the objects that the model finds.
        export: Write the accepted descriptions into the set under this name, and stop.
        status: Print the progress, and stop.
        json: Print the progress, each worker's figures and the audits as JSON, and stop.
        per_object: Accepted descriptions that each object needs; 2 at first. 0 leaves only audits.
        max_failures: Failures after which an object is set aside; 3 at first.
        lease_minutes: Idle time after which a task may go to another worker; 15 at first.
        min_words: The shortest description; 4 at first.
        model_check: Show writers what else their draft fits; off at first. It biases a benchmark.
        hold_rooms: Keep each room from workers until you have looked it over; off at first.
        database: An SQLite file or a postgresql:// URL, in place of SET/annotation.db.
        platforms: Sites besides Mechanical Turk that may frame the workers' page and take its form.
        model: A folder from 'train', in place of the bundled model.
        up: The axis that points up in the added scans, if it is found wrongly.
        unit: The unit of the added scans, if it is found wrongly.
        no_appearance: Name the added scans' objects without their photographs, which is much faster.
    """
    if scans or folder.is_file():
        add_scans(folder, scans, Grounder.load(model, appearance=not no_appearance), up=up, unit=unit)
    rules = {"per_object": per_object, "max_failures": max_failures, "lease_minutes": lease_minutes}
    switches = {"model_check": model_check and model_check == "on", "hold_rooms": hold_rooms and hold_rooms == "on"}
    project = Project(folder, database, **rules, min_words=min_words, **switches)
    with closing(project.database):
        if export is not None:
            exports.export(project, export)
        if export is not None or status or json:
            report = overview.report(project)
            print(json_module.dumps(report) if json else overview.summary(report))
            return
        app = collect_app(
            project, SetRooms(project, partial(Grounder.load, model, appearance=False)), access, platforms
        )
        with Listener(access) as listener:
            listener.run(app, "The owner's page", project.owner_token)
