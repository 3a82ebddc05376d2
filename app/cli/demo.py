"""The demo: the whole job on two tables, through the service's own API."""

import csv
import io

from sklearn.datasets import load_breast_cancer

from app.cli.client import Service, Upload
from app.cli.display import console, train_and_show
from ml import synthetic

WISCONSIN = "wisconsin"
SYNDROMES = "synthetic-syndromes"


def run_demo(service: Service) -> None:
    trained = {model["name"] for model in service.call("GET", "/v1/models", params={"limit": 500}).json()["items"]}
    if WISCONSIN not in trained:
        console.rule("Breast Cancer Wisconsin (Diagnostic): real data, by Wolberg, Street and Mangasarian")
        request = {"name": WISCONSIN, "target": "diagnosis", "positive_class": "malignant"}
        train_and_show(service, Upload("wisconsin.csv", _wisconsin_csv()), request)
    if SYNDROMES not in trained:
        console.rule("Seven diabetes syndromes: synthetic data, with no clinical meaning")
        request = {"name": SYNDROMES, "target": "syndrome"}
        train_and_show(service, Upload("synthetic-cohort.csv", synthetic.cohort_csv()), request)

    console.rule("A synthetic patient, aged 58, with thirst, night sweats and hot palms")
    answer = service.call("POST", f"/v1/models/{SYNDROMES}/predictions", json={"patients": [synthetic.PATIENT]}).json()
    (prediction,) = answer["predictions"]
    console.print(f"Predicted syndrome: {prediction['label']}", style="bold")
    for name, probability in sorted(prediction["probabilities"].items(), key=lambda item: -item[1]):
        console.print(f"  {name:30}{probability:6.1%} {'█' * round(probability * 30)}")
    console.print(f"Not recorded, so imputed: {', '.join(prediction['imputed'])}")
    console.rule()


def _wisconsin_csv() -> bytes:
    table, text = load_breast_cancer(), io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*table.feature_names, "diagnosis"])
    writer.writerows(
        [*row, table.target_names[label]] for row, label in zip(table.data.tolist(), table.target, strict=True)
    )
    return text.getvalue().encode()
