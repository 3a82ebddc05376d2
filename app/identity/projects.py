"""Projects, and the roles that people and their groups are given in them."""

from sqlalchemy import delete, or_, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.actor import Role
from app.core.errors import ConflictError, NotFoundError
from app.db.context import Scope
from app.db.paging import Page, Window, read_page
from app.identity.tables import Grant, Person, Project
from ml.messages import InputError, quote


def create(scope: Scope, *, name: str) -> Project:
    scope.actor.require_deployment()
    project = Project(name=name)
    try:
        with scope.session() as session, session.begin():
            session.add(project)
            audit.record(session, audit.entry(scope.actor, "create_project", subject=name))
    except IntegrityError:
        raise ConflictError("name_taken", f"A project is already named {quote(name)}.") from None
    return project


def search(scope: Scope, window: Window) -> Page[Project]:
    query = select(Project).order_by(Project.created_at, Project.name)
    with scope.session() as session:
        return read_page(
            session, query if scope.actor.runs_deployment else query.filter_by(name=scope.actor.project), window
        )


def reach_of(scope: Scope, session: Session, role: Role, project: str | None) -> str | None:
    """Of a new key or grant: its project, or None for an admin of them all."""
    if project is None:
        return None if role == "admin" and scope.actor.runs_deployment else scope.actor.project
    is_known = session.get(Project, project) is not None
    if project != scope.actor.project and not (scope.actor.runs_deployment and is_known):
        raise no_project(project)
    return project


def no_project(name: str) -> NotFoundError:
    return NotFoundError("project_not_found", f"No project of yours is named {quote(name)}.")


def people(scope: Scope, window: Window) -> Page[Person]:
    """All who have signed in or tried to. A project's admin sees those who have a role in it."""
    with scope.session() as session:
        query = select(Person).order_by(Person.name)
        if scope.actor.runs_deployment:
            return read_page(session, query, window)
        own = [each for each in session.scalars(query) if scope.actor.project in roles_of(session, each)]
    return Page(own[window.offset : window.offset + window.limit], len(own))


def roles_of(session: Session, person: Person) -> dict[str | None, list[Role]]:
    """By project."""
    roles: dict[str | None, list[Role]] = {}
    for grant in session.scalars(select(Grant).where(or_(Grant.person == person.name, Grant.group.in_(person.groups)))):
        roles.setdefault(grant.project, []).append(grant.role)
    return roles


def grant(scope: Scope, *, person: str | None, group: str | None, role: Role, project: str | None) -> Grant:
    if (person is None) == (group is None):
        raise InputError("invalid_request", "Give either `person` or `group`.")
    with scope.session() as session, session.begin():
        if person is not None and session.scalar(select(Person.id).filter_by(name=person)) is None:
            raise NotFoundError(
                "person_not_found", f"Nobody named {quote(person)} has signed in. They must try once first."
            )
        given = Grant(person=person, group=group, role=role, project=reach_of(scope, session, role, project))
        session.add(given)
        audit.record(session, _entry(scope, "grant", given))
    return given


def grants(scope: Scope, window: Window) -> Page[Grant]:
    with scope.session() as session:
        return read_page(
            session, select(Grant).filter_by(**managed_by(scope)).order_by(Grant.created_at, Grant.id), window
        )


def withdraw(scope: Scope, *, grant_id: str) -> None:
    with scope.session() as session, session.begin():
        given = session.scalar(delete(Grant).filter_by(id=grant_id, **managed_by(scope)).returning(Grant))
        if given is None:
            raise NotFoundError("grant_not_found", "No grant has this id.")
        audit.record(session, _entry(scope, "withdraw_grant", given))


def managed_by(scope: Scope) -> dict[str, str]:
    return {} if scope.actor.runs_deployment else {"project": scope.actor.project}


def _entry(scope: Scope, action: audit.Action, given: Grant) -> audit.Entry:
    entry = audit.entry(
        scope.actor,
        action,
        subject=given.person or f"group {given.group}",
        detail=role_in_words(given.role, given.project),
    )
    return entry | {"project": given.project or scope.actor.project}


def role_in_words(role: Role, project: str | None) -> str:
    return f"Role {role} in {project or 'all projects'}"
