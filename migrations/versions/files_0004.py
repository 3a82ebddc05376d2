"""Format 2: a dataset may keep its file, to be read again another way."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "dataset_files",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("blob_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("dataset_files_dataset_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["blob_id"], ["blobs.id"], name=op.f("dataset_files_blob_id_fk")),
        sa.PrimaryKeyConstraint("dataset_id", name=op.f("dataset_files_pk")),
    )
    op.create_index(op.f("dataset_files_blob_id_index"), "dataset_files", ["blob_id"])
