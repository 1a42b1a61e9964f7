"""revision-0001.sql is a database that release 57fa7c0 wrote, and revision-0001.json what that release made of it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from collecting import Person, counts, work_until_done
from sqlalchemy import MetaData, create_engine, make_url, text
from sqlalchemy.exc import IntegrityError

from cross3dvg.annotation import exports, leasing, overview
from cross3dvg.annotation.schema import Row

RELEASED = Path(__file__).with_name("revision-0001.sql")
LABELS = ["chair", "table", "bed", "lamp", "sofa", "desk"]


def copy_to_postgresql(file, url):
    source, copy = create_engine(f"sqlite:///{file}"), create_engine(make_url(url).set(drivername="postgresql+psycopg"))
    with source.connect() as old, copy.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", "cross3dvg.annotation:migrations")
        command.upgrade(config, "cross3dvg_0001")
        (tables := MetaData()).reflect(new)
        for table in tables.sorted_tables:
            new.execute(table.delete())
            new.execute(table.insert(), [row._asdict() for row in old.execute(table.select())])
            if table.name not in ("alembic_version", "leases"):
                new.execute(text(f"SELECT setval('{table.name}_id_seq', max(id)) FROM {table.name}"))
    source.dispose()
    copy.dispose()


def holds(now, then):
    """Later releases may report more."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return all(holds(*both) for both in zip(now, then, strict=True))
    return now == (pytest.approx(then) if isinstance(then, float) else then)


def test_a_released_database_opens_whole_and_its_study_goes_on(open_project, database, tmp_path):
    with closing(sqlite3.connect(tmp_path / "annotation.db")) as connection:
        connection.executescript(RELEASED.read_text())
    if "://" in database:
        copy_to_postgresql(tmp_path / "annotation.db", database)
    then = json.loads(RELEASED.with_suffix(".json").read_text())

    project = open_project(LABELS, database)
    assert project.owner_token == then["owner_token"]
    assert holds(overview.report(project), then["report"] | {"set": "set"})
    assert holds(overview.completion_codes(project), then["codes"])
    assert holds(overview.board(project)["set_aside"], then["set_aside"])
    assert [overview.history(project, target)["failures"] for target in range(1, 8)] == then["failures"]
    assert exports.records(project) == then["records"]
    held = leasing.next_turn(project, then["tokens"]["bob"]).task
    assert (held.id, held.draft.text) == (then["held"], "half a thought")
    with project.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []
        with pytest.raises(IntegrityError):
            connection.execute(text("DELETE FROM targets"))

    work_until_done(Person(project, "bob"), Person(project, "ann"))
    assert counts(project, "objects") == {"done": 4, "set_aside": 1, "dropped": 1}
