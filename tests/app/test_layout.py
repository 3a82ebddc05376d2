"""What the layout promises, and no import contract can check."""

from typing import get_type_hints

import pytest

from app.db import blobs
from app.registry import records
from app.registry.schemas import VersionOut
from app.reports.schemas import ValidationBrief, ValidationOut
from app.tables import Base
from ml import stored
from ml.cohort.schema import Schema
from ml.evaluation.validation import Validation
from ml.messages import InputError
from ml.training.result import Record


def test_every_column_that_names_a_blob_keeps_it_from_being_erased():
    keys = (key for table in Base.metadata.tables.values() for key in table.foreign_keys)
    named = {(key.parent.table.name, key.parent.name) for key in keys if key.column.table.name == "blobs"}
    owners = {(table, name) for table, names in blobs.OWNERS.items() for name in names}
    assert owners == named - {("blob_chunks", "blob_id")}


@pytest.mark.parametrize("answer", [VersionOut, ValidationOut, ValidationBrief])
def test_a_stored_document_is_no_answer_of_the_api(answer):
    documents = (Record, Schema, Validation, records.VersionSummary, records.ValidationSummary)
    assert not issubclass(answer, documents)
    assert not any(hint in documents for hint in get_type_hints(answer).values())


def test_a_later_format_is_refused():
    with pytest.raises(InputError, match="Upgrade maxminus"):
        stored.up_to_date("manifest", {"format_version": stored.FORMAT + 1})
