"""The API's own description: complete, and true."""

import subprocess

from tests.harness.api import ok
from tests.synthetic import as_csv, clinic


def test_every_route_has_a_description_and_examples(api):
    description = ok(api.get("/openapi.json"))
    schemas = description["components"]["schemas"]

    def has_example(content):
        schema = content.get("schema", {})
        schema = schema.get("anyOf", [schema])[0]
        schema = schemas[schema["$ref"].rsplit("/")[-1]] if "$ref" in schema else schema
        is_page = "total" in schema.get("properties", {})
        return (
            "example" in content
            or "examples" in schema
            or (is_page and has_example({"schema": schema["properties"]["items"]["items"]}))
        )

    for path, methods in description["paths"].items():
        for operation in methods.values():
            assert operation["description"], path
            for part in (operation.get("requestBody", {}), *operation["responses"].values()):
                for media_type, content in part.get("content", {}).items():
                    assert media_type == "multipart/form-data" or has_example(content), path


def test_generated_requests_find_no_server_error_and_no_answer_that_breaks_the_schema(scaled):
    api, worker = scaled.serve(), scaled.worker()
    api.train(as_csv(clinic()), "syndrome")  # The name in the examples, so that requests reach a real model.
    worker.terminate()
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        *(scaled.command.with_name("schemathesis"), "run", f"{api.url}/openapi.json", "--checks", checks),
        *("--header", f"Authorization: Bearer {api.key}", "--seed", "1", "--max-examples", "12"),
        *("--phases", "examples,coverage,fuzzing", "--generation-database", "none", "--suppress-health-check", "all"),
    ]
    result = subprocess.run(command, cwd=scaled.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:]
    assert '"status": 5' not in api.server.log
