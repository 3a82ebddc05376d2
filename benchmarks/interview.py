"""Accuracy against the number of questions asked, on held-out dermatology and synthetic patients."""

import io
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas
from matplotlib.figure import Figure
from sklearn.model_selection import StratifiedKFold

from benchmarks import service, tables
from benchmarks.runs import print_table
from ml import synthetic
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.prediction.answers import answer
from ml.prediction.inputs import read_patients
from tests.harness.api import Api

ORDERS = ("interview", "by importance", "at random")


def splits(folder: Path) -> Iterator[tuple[str, pandas.DataFrame, pandas.DataFrame]]:
    real = pandas.read_csv(folder / "dermatology.csv", dtype=str, keep_default_na=False)
    for training, held in StratifiedKFold(3, shuffle=True, random_state=0).split(real, real.iloc[:, -1]):
        yield "dermatology", real.iloc[training], real.iloc[held]
    made = pandas.read_csv(io.BytesIO(synthetic.cohort_csv(1_200, seed=1)), dtype=str, keep_default_na=False)
    yield "synthetic", made[:700], made[700:]


def interview(predictor: Predictor, patient: dict[str, str], truth: str, order: list[str] | None) -> np.ndarray:
    """After each question: whether the likeliest class is right, the set holds it, and the result is settled."""
    known, steps = {}, []
    for asked in range(len(patient) + 1):
        inputs = read_patients(predictor.schema, [known], may_be_empty=True)
        (result,) = answer(predictor, inputs, cannot_answer=None if order else known)
        likeliest = max(result.probabilities, key=result.probabilities.__getitem__)
        steps.append((likeliest == truth, truth in result.prediction_set, bool(result.is_settled)))
        if asked < len(patient):
            feature = order[asked] if order else result.next_questions[0].feature
            known[feature] = patient[feature]
    return np.array(steps[1:])


def slowest_step(api: Api, name: str, patients: list[dict[str, str]]) -> float:
    seconds = []
    for count, patient in enumerate(patients[:21]):
        started = time.monotonic()
        api.predict(name, dict(list(patient.items())[:count]), ask_next=True)
        seconds.append(time.monotonic() - started)
    return max(seconds[1:])  # The first loads the model.


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/interview.png"))
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    runs: dict[str, dict[str, list[np.ndarray]]] = {}
    slowest: dict[str, float] = {}
    with service.embedded() as api:
        for at, (table, training, held) in enumerate(splits(arguments.data)):
            name, target = f"{table}-{at}", training.columns[-1]
            version = api.train(
                training.to_csv(index=False).encode(), name, target=target, options={}, independent_rows=True
            )
            predictor = Predictor(Bundle.from_bytes(api.get(f"/v1/models/{name}/versions/1/bundle").content))
            patients, ranked = (
                held[version["features"]].to_dict("records"),
                [each["feature"] for each in version["importance"]],
            )
            slowest[table] = max(slowest.get(table, 0), slowest_step(api, name, patients))
            for patient, truth in zip(patients, held[target], strict=True):
                for order, features in zip(ORDERS, (None, ranked, random.permutation(ranked).tolist()), strict=True):
                    runs.setdefault(table, {}).setdefault(order, []).append(
                        interview(predictor, patient, truth, features)
                    )

    figure, lines = Figure((9, 3.2), layout="constrained"), []
    for axes, (table, by_order) in zip(figure.subplots(1, 2), runs.items(), strict=True):
        for order, steps in by_order.items():
            right, covered, _ = np.mean(steps, axis=0).T
            axes.plot(range(1, len(right) + 1), right, label=order)
            needed = int(np.flatnonzero(right < right[-1] - 0.02).max()) + 2
            lines.append((table, order, len(right), right[-1], right[len(right) // 3 - 1], needed, covered.min()))
        stops = [int(np.append(each[:-1, 2], True).argmax()) for each in by_order["interview"]]
        at_stop = np.mean([each[stop, 0] for each, stop in zip(by_order["interview"], stops, strict=True)])
        print(
            f"{table}: settled after {np.mean(stops) + 1:.1f} questions, {at_stop:.3f} right."
            f" The slowest step took {slowest[table]:.3f} s."
        )
        axes.set(title=table, xlabel="Questions asked", ylabel="Accuracy")
        axes.legend()
    figure.savefig(arguments.plot, dpi=90)
    header = ["table", "order", "questions", "with all", "with a third", "to stay within two points", "least coverage"]
    print_table("Accuracy", header, lines)


if __name__ == "__main__":
    main()
