"""The study's design: what a job settled before any figure was made, in the words that pages and reports quote."""

from ml.cohort.holdouts import Holdout
from ml.messages import Notice, listing, quote
from ml.types import Frozen


class Study(Frozen):
    patients: str
    """Which rows were taken for one patient's, and why."""
    event: str
    """Which class is the event, and who said so."""
    timing: str
    """What was found to be known only afterwards, and what became of it."""
    sites: str | None = None
    latest: str | None = None
    cautions: list[str] = []
    """The names of those statements that a reader should stop at."""

    @property
    def statements(self) -> list[tuple[str, str, bool]]:
        """For each: its heading, its text, and whether it is a caution."""
        headings = {"patients": "Patients", "event": "The outcome", "timing": "Known beforehand"}
        headings |= {"sites": "Sites", "latest": "Time"}
        texts = {name: getattr(self, name) for name in headings}
        return [(headings[name], text, name in self.cautions) for name, text in texts.items() if text]


def of_patients(rows: int, patients: int, findings: list[Notice], *, independent: bool) -> str:
    if patients < rows:
        reasons = " ".join(notice.message for notice in findings)
        return f"{reasons} That makes {patients:,} groups of the {rows:,} rows, and no split parts a group."
    if independent:
        return f"Each of the {rows:,} rows counts as a different patient, as the job stated."
    return (
        f"Each of the {rows:,} rows counts as a different patient: no identifier repeats, and no rows were found to "
        "be more alike than strangers."
    ) + "".join(f" {notice.message}" for notice in findings)


def of_timing(follow_ups: list[str], confirmed: list[str]) -> str:
    """`follow_ups` are those that the job excluded."""
    sentences = []
    if follow_ups:
        sentences.append(
            f"{listing(map(quote, follow_ups))} looks like a follow-up time, and is not a feature. Censoring is not "
            "modelled, so unless the outcome was fixed at one time, a risk is that of the event by the end of a "
            "patient's own follow-up."
        )
    if confirmed:
        sentences.append(
            f"{listing(map(quote, confirmed))} looks as if it were known only with the outcome. The job confirmed "
            "that it is known beforehand, and the figures rest on that."
        )
    return " ".join(sentences) or (
        "No feature's name or values mark it as a follow-up time or an outcome. That each is known when a prediction "
        "is made is for the author to vouch for."
    )


def of_sites(column: str | None, holdouts: list[Holdout], suggested: list[str]) -> str | None:
    if column is None:
        if not suggested:
            return None
        return (
            f"{listing(map(quote, suggested))} looks like a site. The folds mix all sites, so the figures may not hold "
            "at a new one. A job that names it as `site` leaves each out in turn."
        )
    sites = sum(len(holdout.tested) for holdout in holdouts)
    batches = "" if sites == len(holdouts) else f", in {len(holdouts)} batches,"
    statement = (
        f"Each of the {sites} sites in {quote(column)} is also left out in turn{batches} and scored as a new one."
    )
    if unsited := len(holdouts[0].held) - sum(int(holdout.held.sum()) for holdout in holdouts):
        statement += f" Rows with no site are only trained on: {unsited:,}."
    return statement


def of_latest(column: str, holdout: Holdout) -> str:
    (start,) = holdout.tested
    unused = int((~holdout.held & ~holdout.training).sum())
    return (
        f"The {holdout.held.sum():,} rows of patients first seen from {start} on, going by {quote(column)}, are also "
        f"scored by a model trained on the {holdout.training.sum():,} rows from before that day."
    ) + (f" Rows in neither, having no date or being an earlier patient's: {unused:,}." if unused else "")
