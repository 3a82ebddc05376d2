"""The audit trail."""

from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, Created, Serial, new_id
from app.db.projects import InProject


class AuditEntry(InProject, Base):
    """Append-only: triggers refuse any update or delete. It has no foreign keys, so that it outlives its subjects."""

    __tablename__ = "audit_entries"

    position: Mapped[Serial]
    id: Mapped[str] = mapped_column(unique=True, default=new_id)
    at: Mapped[Created]
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str | None]  # The id of a dataset, job or key, or an alias.
    detail: Mapped[str | None]  # Words for a reader, such as a table's name or a key's role.
    model: Mapped[str | None]
    version: Mapped[int | None]
    rows: Mapped[int | None]
    request_id: Mapped[str | None]
