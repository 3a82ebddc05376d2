"""An outcome of pure noise, with repeated patients and every fitted step on. An honest AUROC is 0.5."""

import argparse
from statistics import mean

import numpy as np

from benchmarks import service
from benchmarks.runs import print_table
from benchmarks.tables import to_csv

PATIENTS, VISITS, FEATURES = 100, 4, 6


def synthetic_table(seed: int) -> bytes:
    random = np.random.default_rng(seed)
    traits, outcomes = random.normal(size=(PATIENTS, FEATURES)), np.sort(random.random(PATIENTS) < 0.3)
    rows = (
        [patient, *(traits[patient] + random.normal(size=FEATURES) / 20).round(2), outcomes[patient]]
        for patient in np.repeat(range(PATIENTS), VISITS)
    )
    return to_csv(["patient_id", *(f"x{at}" for at in range(FEATURES)), "outcome"], rows)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    options = {"cleaning": "bdr", "feature_selection": "genetic", "balance": True}
    with service.embedded() as api:
        versions = [
            api.train(synthetic_table(seed), "noise", 3600, options=options | {"seed": seed}) for seed in range(10)
        ]
    aurocs = [version["metrics"]["auroc"]["value"] for version in versions]
    print_table("AUROC over ten seeds", ["mean", "lowest", "highest"], [(mean(aurocs), min(aurocs), max(aurocs))])


if __name__ == "__main__":
    main()
