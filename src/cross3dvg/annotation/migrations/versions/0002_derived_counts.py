"""Store what people did, in place of the counts and states that follow from it."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "cross3dvg_0002"
down_revision = "cross3dvg_0001"

NEW_COLUMNS: dict[str, dict[str, tuple[Any, str]]] = {
    "audits": {"cancelled": (sa.Boolean, "FALSE")},
    "shifts": {"last_seen": (sa.Double, "0")},
    "targets": {"in_set": (sa.Boolean, "TRUE"), "dropped": (sa.Boolean, "state = 'dropped'")},
    "leases": {
        "target_id": (sa.Integer, "(SELECT target_id FROM tasks WHERE tasks.id = task_id)"),
        "shift_id": (sa.Integer, "(SELECT max(id) FROM shifts WHERE shifts.worker_id = leases.worker_id)"),
        # Writers could verify each other's descriptions of one object. Barring them now would halt a team of two.
        "showed_object": (sa.Boolean, "(SELECT kind = 'review' FROM tasks WHERE tasks.id = task_id)"),
        "drafted": (sa.Double, "0"),
        "sender": (sa.String, "''"),
        "forgiven": (sa.Boolean, "FALSE"),
    },
}
OLD_COLUMNS = {"shifts": ["done"], "targets": ["state", "failures"], "texts": ["state", "verifier_id"]}


def upgrade() -> None:
    op.create_table(
        "scans",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("approved", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scans")),
    )
    op.create_table(
        "withheld",
        sa.Column("file_name", sa.String(), nullable=False),
        sa.Column("records", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("file_name", name=op.f("pk_withheld")),
    )
    op.execute("INSERT INTO scans SELECT DISTINCT scan_id, 'unread', FALSE FROM targets")
    # Tasks that show the object now come after those that ask for it.
    op.execute("UPDATE tasks SET rank = rank + 2 WHERE kind = 'review'")
    op.execute("UPDATE tasks SET rank = rank + 1 WHERE kind = 'describe'")
    op.add_column("leases", sa.Column("draft_viewpoint", sa.JSON()))
    for table, columns in NEW_COLUMNS.items():
        for name, (kind, value) in columns.items():
            op.add_column(table, sa.Column(name, kind))
            op.execute(f"UPDATE {table} SET {name} = {value}")
    _share_answers_among_shifts()
    _forgive_what_was_sent_back()

    op.drop_index("ix_targets_state", "targets")
    for table in sorted(NEW_COLUMNS | OLD_COLUMNS):
        with op.batch_alter_table(table) as change:
            for name in NEW_COLUMNS.get(table, ()):
                change.alter_column(name, nullable=False)
            for name in OLD_COLUMNS.get(table, ()):
                change.drop_column(name)
            if table == "leases":
                change.create_foreign_key("fk_leases_target_id", "targets", ["target_id"], ["id"])
                change.create_foreign_key("fk_leases_shift_id", "shifts", ["shift_id"], ["id"])
    op.create_index("ix_leases_shift_id", "leases", ["shift_id"])
    op.create_index("ix_leases_target_id_worker_id", "leases", ["target_id", "worker_id"])


def _share_answers_among_shifts() -> None:
    """Only each shift's number of answers was stored. A worker's shifts take that many each, oldest first."""
    shifts: dict[int, list[int]] = defaultdict(list)
    for shift_id, worker_id, done in _rows("SELECT id, worker_id, done FROM shifts ORDER BY id DESC"):
        shifts[worker_id] += [shift_id] * done
    answers = _rows("SELECT id, worker_id FROM leases WHERE state = 'done' AND outcome != 'bad_box' ORDER BY started")
    for lease_id, worker_id in answers:
        _set_on_lease(lease_id, "shift_id", shifts[worker_id].pop())


def _forgive_what_was_sent_back() -> None:
    """Sending an object back set its count to zero, so only that many of its latest failures still count."""
    counting = dict(_rows("SELECT id, failures FROM targets"))
    failures = _rows(
        "SELECT leases.id, tasks.target_id FROM leases JOIN tasks ON tasks.id = task_id "
        "WHERE outcome = 'bad_box' OR (kind = 'verify' AND outcome != 'right') ORDER BY finished DESC"
    )
    for lease_id, target_id in failures:
        counting[target_id] -= 1
        if counting[target_id] < 0:
            _set_on_lease(lease_id, "forgiven", True)


def _rows(query: str) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query)))


def _set_on_lease(lease_id: str, column: str, value: object) -> None:
    change = sa.text(f"UPDATE leases SET {column} = :value WHERE id = :id")
    op.get_bind().execute(change, {"value": value, "id": lease_id})
