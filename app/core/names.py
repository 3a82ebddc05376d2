"""What a model or a key may be called: letters of any script, digits and a few marks, so that it fits in a path."""

import re
from typing import Annotated

from pydantic import StringConstraints

Name = Annotated[str, StringConstraints(pattern=r"^\w([\w .-]{0,62}[\w.-])?$")]


def suggested_name(text: str) -> str:
    return re.sub(r"\W+", "-", text)[:64].strip("-") or "model"
