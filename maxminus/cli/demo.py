"""The demo: the whole job on two tables, through the service's own API."""

import csv
import io

from sklearn.datasets import load_breast_cancer

from maxminus import Client, File
from maxminus.cli.display import console, show_prediction, show_version
from ml import synthetic

WISCONSIN = "wisconsin"
SYNDROMES = "synthetic-syndromes"


def run_demo(client: Client) -> None:
    trained = {model["name"] for model in client.models()}
    if WISCONSIN not in trained:
        console.rule("Breast Cancer Wisconsin (Diagnostic): real data, by Wolberg, Street and Mangasarian")
        table = File("wisconsin.csv", content=_wisconsin_csv())
        show_version(client.train(table, target="diagnosis", name=WISCONSIN, positive_class="malignant"))
    if SYNDROMES not in trained:
        console.rule("Seven diabetes syndromes: synthetic data, with no clinical meaning")
        show_version(client.train(client.synthetic_cohort(), target="syndrome", name=SYNDROMES))

    console.rule("A synthetic patient, aged 58, with thirst, night sweats and hot palms")
    show_prediction(client.model(SYNDROMES).ask(synthetic.PATIENT))
    console.rule()


def _wisconsin_csv() -> bytes:
    table, text = load_breast_cancer(), io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*table.feature_names, "diagnosis"])
    writer.writerows(
        [*row, table.target_names[label]] for row, label in zip(table.data.tolist(), table.target, strict=True)
    )
    return text.getvalue().encode()
