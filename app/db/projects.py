"""A session that is given a project sees no other's rows, whatever it asks, and its new rows are that project's."""

from typing import Any

from sqlalchemy import event
from sqlalchemy.orm import Mapped, ORMExecuteState, Session, mapped_column, with_loader_criteria

from app.core.actor import DEFAULT_PROJECT


class InProject:
    project: Mapped[str] = mapped_column(server_default=DEFAULT_PROJECT)


class ProjectSession(Session):
    pass


def project_of(session: Session) -> str:
    return str(session.info["project"])


@event.listens_for(ProjectSession, "do_orm_execute")
def _see_only_its_own(state: ORMExecuteState) -> None:
    if not state.is_insert:
        project = project_of(state.session)
        own = with_loader_criteria(InProject, lambda table: table.project == project, include_aliases=True)
        state.statement = state.statement.options(own)


@event.listens_for(ProjectSession, "before_flush")
def _mark_new_rows(session: Session, *_: Any) -> None:
    for row in session.new:
        if isinstance(row, InProject):
            row.project = project_of(session)
