"""Open, migrate and lock the database: SQLite in a file, or PostgreSQL by URL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, update
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from cross3dvg.annotation.schema import Header
from cross3dvg.errors import InputError, require_extra

SQLITE_PRAGMAS = ("busy_timeout = 30000", "journal_mode = WAL", "synchronous = FULL")


class Database:
    def __init__(self, location: str | Path) -> None:
        url = _url(str(location))
        self.name = url.database if url.drivername == "sqlite" else url.render_as_string(hide_password=True)
        # Threads queue here, because SQLite's own waiting polls and starves some of them.
        self._turn = threading.Lock()
        try:
            self.engine = _sqlite_engine(url) if url.drivername == "sqlite" else _postgres_engine(url)
            with self.engine.begin() as connection:
                self._migrate(connection)
            if url.drivername == "sqlite":
                # Only now: a migration rebuilds tables, which SQLite refuses while it checks the keys to them.
                self.engine.dispose()
                event.listen(self.engine, "connect", lambda opened, _: opened.execute("PRAGMA foreign_keys = ON"))
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}") from error
        except DBAPIError as error:
            raise InputError(f"{self.name}: {str(error.orig).splitlines()[0]}") from error

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that no other writer overlaps, in any process. It is on disk when the block ends."""
        with self._turn, Session(self.engine, expire_on_commit=False) as session, session.begin():
            session.connection().execute(update(Header).values(revision=Header.revision + 1))
            yield session

    def reading(self) -> Session:
        return Session(self.engine)

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self, connection: Connection) -> None:
        tables = inspect(connection).get_table_names()
        if tables and "alembic_version" not in tables:
            raise InputError(f"{self.name}: it holds another program's tables; give an empty database")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "cross3dvg.annotation:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise InputError(f"{self.name}: written by a newer cross3dvg, or by another program: {error}") from error


def _postgres_engine(url: URL) -> Engine:
    engine = create_engine(url, pool_pre_ping=True)

    @event.listens_for(engine, "connect")
    def without_compiling(opened: Any, _: Any) -> None:
        # The derived counts look costly to the planner, which would spend far longer compiling them than running them.
        opened.execute("SET jit = off")
        opened.commit()

    return engine


def _url(location: str) -> URL:
    if "://" not in location:
        return URL.create("sqlite", database=location)
    try:
        url = make_url(location)
    except (ArgumentError, ValueError) as error:
        raise InputError("the database URL must look like postgresql://USER:PASSWORD@HOST/NAME") from error
    if url.get_backend_name() in ("postgres", "postgresql"):
        require_extra("postgres", "psycopg")
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or not url.database:
        raise InputError(f"{url}: the database must be an SQLite file or a postgresql:// URL")
    return url


def _sqlite_engine(url: URL) -> Engine:
    # The file holds the owner's token and every link.
    Path(str(url.database)).touch(mode=0o600)
    engine = create_engine(url)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # Python's sqlite3 would leave migrations and reads outside the transaction, so `begin` below starts it.
        connection.isolation_level = None
        for pragma in SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    return engine
