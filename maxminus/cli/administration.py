"""Commands that say who may do what."""

from datetime import datetime
from typing import Annotated

import typer

from maxminus.cli import display
from maxminus.cli.arguments import (
    DataDir,
    JsonFile,
    Url,
    connect,
    group,
    json_object,
)
from maxminus.client.service import Role

keys = group("Manage a running service's keys.")
access = group("Manage projects, people's roles and record systems.")

Project = Annotated[str | None, typer.Option(help="By default your own.")]


@keys.command("create")
def create_key(
    name: str,
    role: Annotated[Role, typer.Option()],
    project: Project = None,
    expires: Annotated[datetime | None, typer.Option(help="When it stops working, in local time.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it, this once."""
    print(connect(url, data_dir).create_key(name, role, project=project, expires_at=expires))


@keys.command("list")
def list_keys(url: Url = None, data_dir: DataDir = None) -> None:
    """Show every key's name and role."""
    display.show_items(
        connect(url, data_dir).keys(), "name", "role", "project", "created_at", "expires_at", "revoked_at"
    )


@keys.command("revoke")
def revoke_key(name: str, url: Url = None, data_dir: DataDir = None) -> None:
    """Stop a key from working, at once."""
    connect(url, data_dir).revoke_key(name)


@access.command("list")
def list_access(url: Url = None, data_dir: DataDir = None) -> None:
    """Show the projects, the roles that have been given, and the record systems."""
    client = connect(url, data_dir)
    display.show_items(client.projects(), "name", "created_at")
    display.show_items(client.grants(), "id", "person", "group", "role", "project")
    display.show_items(client.record_systems(), "id", "name", "issuer")


@access.command()
def create_project(name: str, url: Url = None, data_dir: DataDir = None) -> None:
    """Make a project. An admin of all works in it by setting MAXMINUS_PROJECT."""
    connect(url, data_dir).create_project(name)


@access.command()
def grant(
    role: Role,
    person: Annotated[str | None, typer.Option(help="One who has tried to sign in.")] = None,
    group: Annotated[str | None, typer.Option(help="Or one of the provider's groups.")] = None,
    project: Project = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Give a role, and print the grant's id."""
    print(connect(url, data_dir).grant(role, person=person, group=group, project=project)["id"])


@access.command()
def withdraw(grant_id: str, url: Url = None, data_dir: DataDir = None) -> None:
    """Take a role back."""
    connect(url, data_dir).withdraw_grant(grant_id)


@access.command()
def trust(name: str, issuer: str, key_set: JsonFile, url: Url = None, data_dir: DataDir = None) -> None:
    """Let a record system call CDS Hooks with tokens that these public keys verify, and print its id."""
    public = json_object(key_set.read_bytes(), key_set)
    print(connect(url, data_dir).trust_record_system(name, issuer, public.get("keys", [public]))["id"])


@access.command()
def distrust(system_id: str, url: Url = None, data_dir: DataDir = None) -> None:
    """Refuse a record system's tokens from now on."""
    connect(url, data_dir).distrust_record_system(system_id)
