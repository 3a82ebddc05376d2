"""Who may change what serves."""

from tests.app.identity.test_access import client_with
from tests.harness.api import ok, problem
from tests.synthetic import PATIENT, as_csv, clinic


def test_approval_retirement_and_erasure(running, api):
    asker, checker = (client_with(running, name, "train") for name in ("asker", "checker"))
    dataset, model = api.upload(as_csv(clinic())), "/v1/models/signed"
    for _ in range(3):
        api.succeeded(api.submit(dataset, "signed"))
    ok(asker.put(f"{model}/settings", json={"needs_approval": True}))
    problem(asker.put(f"{model}/settings", json={"needs_approval": False}), 403, "forbidden")

    champion = f"{model}/aliases/champion"
    problem(asker.delete(champion), 403, "forbidden")
    ok(asker.put(champion, json={"version": 2, "reason": "Newer"}), 202)
    assert ok(api.ask("signed", PATIENT))["version"] == 1
    problem(asker.post(f"{champion}/approval", json={"version": 2}), 403, "own_proposal")
    problem(checker.post(f"{champion}/approval", json={"version": 3}), 409, "already_changed")
    ok(checker.post(f"{champion}/approval", json={"version": 2}))
    change = ok(api.get(f"{champion}/history"))["items"][0]
    assert [change[each] for each in ("version", "actor", "approved_by", "reason")] == [2, "asker", "checker", "Newer"]
    assert ok(api.ask("signed", PATIENT))["version"] == 2
    ok(asker.put(champion, json={"version": 3}), 202)
    assert checker.delete(f"{champion}/approval").status_code == 204
    problem(checker.post(f"{champion}/approval", json={"version": 3}), 404, "nothing_to_approve")

    problem(asker.put(f"{model}/versions/2/retirement"), 409, "version_in_use")
    assert asker.put(f"{model}/versions/1/retirement").status_code == 204
    problem(api.ask("signed", PATIENT, version=1), 409, "version_retired")
    problem(asker.put(champion, json={"version": 1}), 409, "version_retired")
    problem(asker.post(f"{champion}/rollback"), 409, "nothing_to_roll_back")
    assert api.get(f"{model}/versions/1/report").status_code == 200
    problem(asker.delete(f"{model}/versions/1"), 403, "has_served")
    assert (asker.delete(f"{model}/versions/3").status_code, api.delete(f"{model}/versions/1").status_code) == (
        204,
        204,
    )
