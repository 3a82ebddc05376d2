"""A synthetic cohort in the shape of the max-minus paper's private one. It has no clinical meaning."""

import csv
import io

import numpy as np

# Each syndrome, with the symptoms that the generator makes likely in it.
SYNDROMES = {
    "qi and yin deficiency": ("fatigue", "thirst", "short_of_breath", "spontaneous_sweating", "palpitations"),
    "yin deficiency with heat": ("thirst", "excessive_hunger", "night_sweats", "hot_palms", "constipation"),
    "damp heat": ("bitter_taste", "heavy_limbs", "bloating", "thirst"),
    "phlegm dampness": ("heavy_limbs", "chest_tightness", "bloating", "dizziness", "loose_stools"),
    "blood stasis": ("numb_limbs", "stabbing_pain", "chest_tightness", "blurred_vision"),
    "liver and kidney deficiency": ("dizziness", "tinnitus", "blurred_vision", "sore_back", "night_sweats"),
    "yin and yang deficiency": ("cold_limbs", "frequent_urination", "sore_back", "loose_stools", "fatigue"),
}
SYMPTOMS = sorted({symptom for symptoms in SYNDROMES.values() for symptom in symptoms})
PATIENT = {
    **{"age": 58, "duration_years": 6},
    **{symptom: symptom in ("thirst", "night_sweats", "hot_palms") for symptom in SYMPTOMS},
    **dict.fromkeys(("constipation", "tinnitus", "excessive_hunger")),
}
_SHARES = (0.26, 0.18, 0.14, 0.13, 0.11, 0.10, 0.08)
_SHARES_WITH_MORE = (0.5, 0.4, 0.1)  # None, one or two.


def cohort_csv(rows: int = 700, seed: int = 0, *, overlapping: bool = False) -> bytes:
    """Age, years of diabetes and 22 symptoms, about 2% of them missing, with one of seven syndromes.

    If they are `overlapping`, some patients have one or two more, listed in no particular order.
    """
    random = np.random.default_rng(seed)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["patient_id", "age", "duration_years", *SYMPTOMS, "syndromes" if overlapping else "syndrome"])
    names = list(SYNDROMES)
    for number, stage in enumerate(random.choice(len(names), rows, p=_SHARES), start=1):
        own = [names[stage]]
        if overlapping:
            others = random.choice(names, random.choice(3, p=_SHARES_WITH_MORE), p=_SHARES).tolist()
            own = list(dict.fromkeys([*own, *others]))
        typical = {symptom for syndrome in own for symptom in SYNDROMES[syndrome]}
        age = round(np.clip(random.normal(53 + 2 * stage, 9), 25, 92))
        duration = round(min(random.gamma(2 + stage / 2, 2.2), age - 20), 1)
        present = random.random(len(SYMPTOMS)) < [0.68 if symptom in typical else 0.14 for symptom in SYMPTOMS]
        answers = np.where(random.random(len(SYMPTOMS)) < 0.02, "", np.where(present, "yes", "no"))
        writer.writerow([f"SYNTHETIC-{seed}-{number:04}", age, duration, *answers, "; ".join(own)])
    return text.getvalue().encode()
