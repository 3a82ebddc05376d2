"""Bad input gets a 4xx that names the cause, and leaves nothing half-made."""

import gzip
import io
import re
import zipfile

import pytest

from tests.harness.api import ok, problem
from tests.harness.database import count
from tests.synthetic import as_csv, clinic
from tests.writers import xlsx


@pytest.fixture
def nothing_is_stored(running):
    tables = ("datasets", "jobs", "blobs", "models")
    before = [count(running, table) for table in tables]
    yield
    assert [count(running, table) for table in tables] == before


@pytest.mark.usefixtures("nothing_is_stored")
@pytest.mark.parametrize(
    ("data", "fields", "status", "code", "cause"),
    [
        (b"", {}, 422, "empty_file", "empty"),
        (b"a,b\n1,2\n3\n4,5\n", {}, 422, "ragged_row", "Line 3"),
        (b"a,b\n1,\x002\n", {"encoding": "utf-8"}, 422, "unreadable_file", "NUL"),
        (b"a,b\n1,2\n", {"encodng": "utf-8"}, 422, "invalid_request", "`encodng`"),
        (b"a,b\n1,2\n", {"header": "perhaps"}, 422, "invalid_request", "`header"),
        (b"a\n" + b"1\n" * 1_000_001, {}, 413, "too_many_rows", "1,000,000"),
        (gzip.compress(bytes(2**20)) * 257, {}, 413, "file_too_large", "256 MB"),
        (xlsx({"corners": [["a"], *[[]] * 200_000, {"XFD": 1}]}), {}, 422, "unreadable_file", "Excel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_uploads(api, data, fields, status, code, cause):
    assert cause in problem(api.post("/v1/datasets", files={"file": ("x.csv", data)}, data=fields), status, code)


@pytest.mark.usefixtures("nothing_is_stored")
@pytest.mark.parametrize(
    ("change", "status", "code", "cause"),
    [
        ({"target": "outcom"}, 422, "unknown_column", "Did you mean 'outcome'?"),
        ({"target": "crp"}, 422, "continuous_outcome", "'crp'"),
        ({"dataset_id": "nope"}, 404, "dataset_not_found", "No dataset"),
        ({"exlude": ["age"]}, 422, "invalid_request", "`exlude`: there is no such field"),
        ({"name": "a/b"}, 422, "invalid_request", "`name`"),
        ({"options": {"model": "forest"}}, 422, "invalid_request", "'logistic'"),
        ({"options": {"model": "trees", "epochs": 3}}, 422, "invalid_request", "applies to networks"),
    ],
)
def test_jobs(api, change, status, code, cause):
    request = {"dataset_id": ok(api.get("/v1/models/clinic"))["dataset_id"], "target": "outcome", "name": "refused"}
    assert cause in problem(api.post("/v1/jobs", json=request | change), status, code)


def test_a_small_workbook_that_repeats_one_huge_cell_costs_only_its_own_process(api):
    data = xlsx({"repeats": [["a"], ["x"]]})
    with (
        zipfile.ZipFile(io.BytesIO(data)) as source,
        zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target,
    ):
        target.writestr("xl/sharedStrings.xml", b"<sst><si><t>" + b"x" * 30_000_000 + b"</t></si></sst>")
        for name in source.namelist():
            target.writestr(name, re.sub(rb'<c r="A2".*?</c>', b'<c t="s"><v>0</v></c>' * 500, source.read(name)))
    assert len(bomb.getvalue()) < 50_000
    problem(api.post("/v1/datasets", files={"file": ("x.xlsx", bomb.getvalue())}), 413, "file_too_large")
    ok(api.get("/health/ready"))


def test_other_mistakes_are_problem_documents_too(api):
    problem(api.get("/v1/nothing"), 404, "not_found")
    problem(api.get("/v1/jobs/a%00b"), 400, "bad_request")
    problem(api.patch("/v1/models/clinic/versions/1"), 405, "method_not_allowed")
    assert "Content-Type" in problem(api.post("/v1/jobs", data={"target": "x"}), 422, "invalid_request")


def test_limits_can_be_set(embedded):
    api = embedded.serve(max_megabytes=1, max_rows=100, max_patients=2)
    problem(api.post("/v1/datasets", files={"file": ("x", as_csv(clinic(101)))}), 413, "too_many_rows")
    assert "1 MB" in problem(api.post("/v1/datasets", files={"file": ("x", bytes(2**21))}), 413, "body_too_large")
    problem(api.ask("any", {}, {}, {}), 413, "too_many_patients")
