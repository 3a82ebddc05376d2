from datetime import UTC, datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field

from app.core.actor import Role
from app.core.names import Name
from app.web.schemas import EXAMPLE_ID, EXAMPLE_TIME, Label, example
from ml.types import Frozen

_KEY = {"name": "ward-dashboard", "role": "predict", "created_at": EXAMPLE_TIME, "revoked_at": None}


class KeyIn(Frozen):
    model_config = example(name="ward-dashboard", role="predict")

    name: Name
    role: Role
    project: Name | None = None
    """By default the caller's own. An admin's key that an admin of all projects makes without one is for them all."""
    expires_at: (
        Annotated[AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))] | None
    ) = None


class KeyOut(BaseModel):
    model_config = example(**_KEY)

    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None
    project: str | None = None
    expires_at: datetime | None = None


class NewKeyOut(KeyOut):
    model_config = example(**_KEY, key="mm_made-up-example")

    key: str
    """Shown this once."""


class ProjectIn(Frozen):
    model_config = example(name="cardiology")

    name: Name


class ProjectOut(BaseModel):
    model_config = example(name="cardiology", created_at=EXAMPLE_TIME)

    name: str
    created_at: datetime


class PersonOut(BaseModel):
    model_config = example(name="analyst@example.org", groups=["cardiology"], seen_at=EXAMPLE_TIME)

    name: str
    groups: list[str]
    seen_at: datetime


class GrantIn(Frozen):
    model_config = example(group="cardiology", role="train", project="default")

    person: Label | None = None
    group: Label | None = None
    """One of the provider's. Give either this or a person."""
    role: Role
    project: Name | None = None
    """As for a key."""


class GrantOut(BaseModel):
    model_config = example(id=EXAMPLE_ID, person=None, group="cardiology", role="train", project="default")

    id: str
    person: str | None
    group: str | None
    role: Role
    project: str | None
