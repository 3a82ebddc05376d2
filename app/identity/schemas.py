from datetime import datetime

from pydantic import BaseModel

from app.core.actor import Role
from app.core.names import Name
from app.web.schemas import EXAMPLE_TIME, example
from ml.types import Frozen

_KEY = {"name": "ward-dashboard", "role": "predict", "created_at": EXAMPLE_TIME, "revoked_at": None}


class KeyIn(Frozen):
    model_config = example(name="ward-dashboard", role="predict")

    name: Name
    role: Role


class KeyOut(BaseModel):
    model_config = example(**_KEY)

    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class NewKeyOut(KeyOut):
    model_config = example(**_KEY, key="mm_made-up-example")

    key: str
    """Shown this once."""
