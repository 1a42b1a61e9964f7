import json
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from collecting import Person, make_set, work_until_done

from cross3dvg import InputError
from cross3dvg.annotation import overview
from cross3dvg.annotation.database import Database
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Row


def test_the_migrations_build_the_schema(database):
    with closing(Database(database)) as opened, opened.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


def test_a_restart_keeps_settings_and_follows_changes_to_them_and_to_the_set(open_project, database, tmp_path, caplog):
    first = open_project(database=database, per_object=1, min_words=3)
    work_until_done(Person(first, "writer"), Person(first, "reader"))
    again = open_project(database=database)
    assert (again.settings, again.owner_token) == (first.settings, first.owner_token)
    assert overview.report(again)["objects"]["done"] == 1

    make_set(tmp_path / "set", ["stool", "table"])
    grown = open_project(database=database, per_object=2)
    assert overview.report(grown)["objects"]["open"] == 2
    assert overview.board(grown)["recent"][0]["label"] == "stool"

    make_set(tmp_path / "set", ["stool"])
    assert overview.report(open_project(database=database))["objects"]["open"] == 1
    make_set(tmp_path / "set", [])
    assert overview.report(open_project(database=database))["descriptions"]["accepted"] == 0
    assert "objects that left the set" in caplog.text
    make_set(tmp_path / "set", ["stool"])
    assert overview.report(open_project(database=database))["descriptions"]["accepted"] == 1
    with pytest.raises(InputError, match="a database of its own"):
        Project(make_set(tmp_path / "other", scans=["loft"]), database)


def test_only_its_owner_can_read_the_file(open_project, tmp_path):
    open_project()
    assert (tmp_path / "set/annotation.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE recipes (name)", "another program's tables"),
        ("CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('later')", "newer cross3dvg"),
    ],
)
def test_a_foreign_or_newer_database_is_refused(tmp_path, script, cause):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.executescript(script)
    with pytest.raises(InputError, match=cause):
        Database(tmp_path / "other.db")


def test_bad_locations_are_named_without_their_password(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, " * 20)
    for location, cause in [
        (tmp_path / "notes.txt", "notes.txt: file is not a database"),
        (tmp_path / "missing/a.db", "No such file"),
        (f"mysql://me:hunter2@/rooms?unix_socket={tmp_path}", "SQLite file or a postgresql"),
        (f"postgresql://me:hunter2@/rooms?host={tmp_path}", "connection"),
    ]:
        with pytest.raises(InputError, match=cause) as refusal:
            Database(location)
        assert "hunter2" not in str(refusal.value)
    assert (tmp_path / "notes.txt").read_text() == "not a database, " * 20


def test_the_command_reports_and_refuses(cli, tmp_path):
    folder = make_set(tmp_path / "set")
    status, out, _ = cli("annotate", folder, "--json", "--per-object", 3)
    assert (status, json.loads(out)["objects"]["open"], json.loads(out)["settings"]["per_object"]) == (0, 2, 3)
    assert "objects: 0 done, 2 open" in cli("annotate", folder, "--status")[1]
    for arguments, cause in [
        ([folder, "--max-failures", 0], "--max-failures must be from 1"),
        ([folder, "--export", "mine"], "no description has been accepted"),
        ([folder, "--export", "../mine"], "not a name"),
        ([folder, "--public-url", "rooms"], "must be a site's address"),
        ([tmp_path], "not a prepared set"),
    ]:
        status, _, error = cli("annotate", *arguments)
        assert (status, cause in error) == (2, True), error
