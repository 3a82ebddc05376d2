"""How pages, reports and commands speak of each kind of outcome."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Wording:
    title: str
    noun: str  # For one of the parts that have figures of their own.
    listed: tuple[str, ...]  # The figures that stand for a version in a list. The first is the chief one.
    by_place: tuple[str, ...]  # And for a subgroup, a site or a period.
    pair: str  # Completes "Given ...", to say what the ranking figure is the chance of.
    output: str
    answer: str  # The template of one patient's result.


_CLASSES = Wording(
    title="one of several classes",
    noun="class",
    listed=("auroc", "log_loss", "brier"),
    by_place=("auroc", "log_loss", "accuracy"),
    pair="a patient of a class and one outside it, the model gives the first the higher risk",
    output="A probability for each class, and a 90% prediction set.",
    answer="class",
)
WORDINGS = {
    "classes": _CLASSES,
    "time_to_event": Wording(
        title="the time to an event",
        noun="",
        listed=("c_index", "auc", "brier"),
        by_place=("c_index", "auc", "brier", "observed_expected"),
        pair="two patients, the model gives the higher risk to the one who has the event first",
        output="The risk of the event by each horizon, and its curve over time.",
        answer="risks",
    ),
    "number": Wording(
        title="a number",
        noun="",
        listed=("r_squared", "rmse", "mae"),
        by_place=("c_index", "r_squared", "rmse", "mean_error", "calibration_slope"),
        pair="two patients, the model tells whose value is higher",
        output="A value, and a 90% interval.",
        answer="number",
    ),
    "ordered": replace(
        _CLASSES,
        title="a grade, from a scale",
        noun="grade",
        listed=("auroc", "log_loss", "ranked_probability_score"),
        by_place=("auroc", "log_loss", "ranked_probability_score"),
        pair="a patient of a grade and one of another, the model gives the first the higher chance of that grade",
        output="A probability for each grade, and a 90% prediction set of neighbouring grades.",
    ),
    "labels": replace(
        _CLASSES,
        title="several labels at once",
        noun="label",
        by_place=("auroc", "log_loss", "macro_f1"),
        pair="a patient with a label and one without it, the model gives the first the higher chance",
        output="A chance for each label.",
        answer="labels",
    ),
}
