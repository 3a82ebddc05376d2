"""The part of the training form that says what kind of outcome the target is."""

from collections.abc import Sequence
from typing import Any

from starlette.datastructures import FormData

from app.web.forms import items, text
from ml.cohort.proposal import Proposal
from ml.messages import InputError

_ASKED_BY_VALUE = ("time_to_event", "ordered")
_OWN_FIELDS = ("outcome_kind", "described", "target", "time", "start", "end", "value")


def is_settled(form: FormData) -> bool:
    """Whether the person has chosen a kind for this target, and been asked all that it needs."""
    kind, described = text(form, "outcome_kind"), text(form, "described")
    if described and described.partition(":")[0] != text(form, "target"):
        return False
    return described == f"{text(form, 'target')}:{kind}" if kind in _ASKED_BY_VALUE else bool(kind)


def with_proposal(form: FormData, proposal: Proposal, columns: Sequence[str]) -> FormData:
    """A kind that the person chose stands, unless it is left over from another target."""
    earlier_target, _, earlier_kind = text(form, "described").partition(":")
    is_stale = earlier_target != text(form, "target") and earlier_kind == text(form, "outcome_kind")
    kind = proposal.kind if is_stale else text(form, "outcome_kind") or proposal.kind
    target = str(columns.index(proposal.target)) if kind == proposal.kind else text(form, "target")
    fields = [("outcome_kind", kind), ("target", target), ("described", f"{target}:{kind}")]
    fields += [(role, str(columns.index(name))) for role, name in proposal.times.items()]
    for at, value in enumerate(proposal.values if columns[int(target)] == proposal.target else ()):
        place = str(at + 1) if proposal.has_order else ""
        fields += [("value", value), (f"meaning-{at}", place if kind == "ordered" else proposal.meaning(value))]
    kept = [each for each in form.multi_items() if each[0] not in _OWN_FIELDS and not each[0].startswith("meaning-")]
    return FormData([*kept, *fields])


def definition(form: FormData, columns: Sequence[str]) -> dict[str, Any] | None:
    if not is_settled(form):
        return None
    kind, meanings = text(form, "outcome_kind"), _meanings(form)
    given: dict[str, Any] = {"kind": kind}
    if kind == "ordered":
        ranks = {value: int(rank) for value, rank in meanings.items() if rank.isdecimal() and len(rank) < 4}
        if len(set(ranks.values())) < len(ranks):
            raise InputError("wrong_order", "Two grades have the same place. Give each its own, from 1 for the lowest.")
        given["order"] = sorted(ranks, key=ranks.__getitem__) or None
    if kind == "time_to_event":
        by_position = {str(position): name for position, name in enumerate(columns)}
        given |= {role: by_position.get(text(form, role)) for role in ("time", "start", "end")}
        given |= {
            role: [value for value in meanings if meanings[value] == role]
            for role in ("event", "censored", "competing")
        }
        given |= {"horizons": items(text(form, "horizons")) or None, "unit": text(form, "time_unit") or None}
    return given


def unknown_values(form: FormData) -> list[str]:
    """Those that the person says mean no outcome."""
    meanings = _meanings(form) if is_settled(form) and text(form, "outcome_kind") in _ASKED_BY_VALUE else {}
    return [value for value, meaning in meanings.items() if meaning == "missing"]


def _meanings(form: FormData) -> dict[str, str]:
    return {str(value): text(form, f"meaning-{at}") for at, value in enumerate(form.getlist("value"))}
