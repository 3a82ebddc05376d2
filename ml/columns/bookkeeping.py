"""The columns that REDCap and Qualtrics add to an export."""

import re
from enum import Enum

from ml.tables.table import Table

# By their variables' names, and as an export with labels calls them.
EVENT = ("redcap_event_name", "Event Name")
INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
_REDCAP = {*EVENT, *INSTRUMENT, "redcap_repeat_instance", "Repeat Instance", "redcap_survey_identifier"}
_FORM_STATUS = re.compile(r".*_complete|Complete\?(_[0-9]+)?")
_STATUSES = {"", "0", "1", "2", "Incomplete", "Unverified", "Complete"}
_QUALTRICS = (
    {"Status", "IPAddress", "Progress", "Duration (in seconds)", "Finished", "ExternalReference"}
    | {"RecipientLastName", "RecipientFirstName", "RecipientEmail", "LocationLatitude", "LocationLongitude"}
    | {"DistributionChannel", "UserLanguage"}
)


class Part(Enum):
    PARTICIPANT = "participant"
    BOOKKEEPING = "bookkeeping"


def is_redcap(table: Table) -> bool:
    """Whether it has events or repeating forms, and starts with the participant. Other tables name events too."""
    first, own = next(iter(table.columns)), {name for name in _REDCAP if name in table.columns}
    has_signs = (
        any(name.startswith("redcap_") for name in own)
        or "Complete?" in table.columns
        or first in ("Record ID", "Study ID")
    )
    return bool(own) and has_signs and first not in own


def tool_part(table: Table, name: str) -> Part | None:
    has_events, first = is_redcap(table), next(iter(table.columns))
    if name in _REDCAP and (has_events or name.startswith("redcap_")):
        return Part.BOOKKEEPING
    if name in _QUALTRICS and "ResponseId" in table.columns and "StartDate" in table.columns:
        return Part.BOOKKEEPING
    if has_events and name == first:
        return Part.PARTICIPANT
    if _FORM_STATUS.fullmatch(name) and _STATUSES.issuperset(table.columns[name].distinct):
        is_export = has_events or first in ("record_id", "study_id") or any("___" in other for other in table.columns)
        return Part.BOOKKEEPING if is_export or name.startswith("Complete?") else None
    return None
