"""Format 2: which kept predictions a dataset was made from."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "copied_predictions",
        sa.Column("id", serial, primary_key=True),
        sa.Column(
            "dataset_id", sa.Text(), sa.ForeignKey("datasets.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("kept_id", serial, sa.ForeignKey("kept_predictions.id", ondelete="SET NULL"), index=True),
    )
