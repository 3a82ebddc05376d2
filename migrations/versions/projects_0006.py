"""Format 2: projects, people, sign-off and monitoring. All that exists goes into the project `default`."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from app.db.base import now

revision = "0006"
down_revision = "0005"

_MOMENT, _DOCUMENT = sa.DateTime(timezone=True), sa.JSON(none_as_null=True)
_UNDER_A_MODEL = ("model_versions", "aliases", "alias_changes")


def upgrade() -> None:
    _projects_and_people()
    for table in ("audit_entries", "datasets", "jobs", "models", *_UNDER_A_MODEL):
        op.add_column(table, _project())
    _names_within_projects()
    _sign_off()
    _monitoring()


def _project() -> sa.Column[str]:
    return sa.Column("project", sa.Text(), nullable=False, server_default="default")


def _columns(*, nullable: bool = False, **types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name, kind in types.items()]


def _projects_and_people() -> None:
    projects = op.create_table("projects", *_columns(name=sa.Text, created_at=_MOMENT), sa.PrimaryKeyConstraint("name"))
    op.bulk_insert(projects, [{"name": "default", "created_at": now()}])
    op.create_table(
        "people",
        *_columns(id=sa.Text, issuer=sa.Text, subject=sa.Text, name=sa.Text, groups=sa.JSON, seen_at=_MOMENT),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sa.UniqueConstraint("issuer", "subject"),
    )
    op.create_table(
        "grants",
        *_columns(id=sa.Text, role=sa.Text, created_at=_MOMENT),
        *_columns(person=sa.Text, group=sa.Text, project=sa.Text, nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    for column in _columns(project=sa.Text, expires_at=_MOMENT, nullable=True):
        op.add_column("api_keys", column)
    op.execute("UPDATE api_keys SET project = 'default' WHERE role != 'admin'")
    with op.batch_alter_table("browser_sessions") as sessions:
        sessions.alter_column("key_id", nullable=True)
        for column in _columns(person_id=sa.Text, project=sa.Text, nullable=True):
            sessions.add_column(column)
        sessions.create_foreign_key(op.f("browser_sessions_person_id_fk"), "people", ["person_id"], ["id"])


def _names_within_projects() -> None:
    for table in _UNDER_A_MODEL:
        with op.batch_alter_table(table) as batch:
            batch.drop_constraint(op.f(f"{table}_name_fk"), type_="foreignkey")
    for table, key in (("models", ["project", "name"]), ("aliases", ["project", "name", "alias"])):
        with op.batch_alter_table(table) as batch:
            batch.drop_constraint(op.f(f"{table}_pk"), type_="primary")
            batch.create_primary_key(op.f(f"{table}_pk"), key)
    with op.batch_alter_table("model_versions") as batch:
        batch.drop_constraint(op.f("model_versions_name_version_unique"), type_="unique")
        batch.create_unique_constraint(
            op.f("model_versions_project_name_version_unique"), ["project", "name", "version"]
        )
    for table in _UNDER_A_MODEL:
        with op.batch_alter_table(table) as batch:
            batch.create_foreign_key(
                op.f(f"{table}_project_name_fk"), "models", ["project", "name"], ["project", "name"]
            )


def _sign_off() -> None:
    op.add_column("models", sa.Column("keep_predictions_days", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("models", sa.Column("needs_approval", sa.Boolean(), nullable=False, server_default=sa.false()))
    added: dict[str, dict[str, Any]] = {
        "models": {"proposal": _DOCUMENT, "last_upload": _DOCUMENT, "late_figures": _DOCUMENT},
        "model_versions": {"retired_at": _MOMENT},
        "alias_changes": {"reason": sa.Text, "approved_by": sa.Text},
    }
    for table, types in added.items():
        for column in _columns(nullable=True, **types):
            op.add_column(table, column)


def _monitoring() -> None:
    def of_a_version() -> list[Any]:
        return [
            *_columns(version_id=sa.Text),
            sa.ForeignKeyConstraint(["version_id"], ["model_versions.id"], ondelete="CASCADE"),
        ]

    counted = _columns(waiting_rows=sa.Integer, tallies=sa.LargeBinary, alerts=_DOCUMENT)
    op.create_table("monitors", *of_a_version(), *counted, sa.PrimaryKeyConstraint("version_id"))
    daily = _columns(day=sa.Date, tally=sa.LargeBinary)
    op.create_table("monitored_days", *of_a_version(), *daily, sa.PrimaryKeyConstraint("version_id", "day"))
    op.create_table(
        "kept_predictions",
        *_columns(id=sa.BigInteger().with_variant(sa.Integer, "sqlite"), name=sa.Text, version=sa.Integer),
        *of_a_version(),
        _project(),
        *_columns(prediction_id=sa.Text, actor=sa.Text, at=_MOMENT),
        *_columns(reference=sa.Text, outcome_at=_MOMENT, label=sa.LargeBinary, outcome=_DOCUMENT, nullable=True),
        *_columns(probabilities=sa.LargeBinary, inputs=_DOCUMENT, answer=_DOCUMENT),
        sa.PrimaryKeyConstraint("id"),
    )
    for columns in (["reference", "at"], ["at"], ["outcome_at", "at", "reference"]):
        op.create_index(None, "kept_predictions", ["project", "name", *columns])
