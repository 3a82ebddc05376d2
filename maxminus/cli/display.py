"""What the commands show in a terminal."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.core.kinds import WORDINGS
from app.core.templating import METRIC_NAMES, digits_for, fixed
from maxminus import Model, Validation
from maxminus.client.jobs import lines_of, printable
from maxminus.client.tables import save

console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)  # A column may be named [red].


def say(text: str, style: str | None = None) -> None:
    console.print(printable(text), style=style)


def show_against(evaluation: dict[str, Any]) -> None:
    paired = evaluation["against"]
    table = Table(
        "Figure",
        f"Version {evaluation['version']}",
        paired["with"].capitalize(),
        "Difference",
        "95% interval",
        box=box.SIMPLE_HEAD,
    )
    for name, gap in paired["difference"].items():
        both = (_spelt(paired[side][name], 3)[0] for side in ("model_metrics", "metrics"))
        table.add_row(METRIC_NAMES[name], *both, *_spelt(gap, 3))
    console.print(paired["reading"], table)
    _show_verdict(evaluation["verdict"][-1:])


def show_validation(validation: Validation) -> None:
    model, details = validation.model, validation.details
    console.print(f"\n{model.name}, version {model.version}, on {details['rows']['used']:,} rows", style="bold")
    show_notices(details["notices"], style="yellow")
    _show_performance(details["performance"])
    _show_verdict(details["verdict"])
    console.print(f"The report is at {validation.path}/report.")


def show_prediction(answer: dict[str, Any]) -> None:
    if answer["abstention"]:
        return say(f"No prediction. {answer['abstention']['message']}", "yellow")
    if "value" in answer:
        say(
            "Predicted: {:.4g}, with a 90% interval of {:.4g} to {:.4g}".format(answer["value"], *answer["interval"]),
            "bold",
        )
    if "probabilities" in answer:
        say(f"Predicted: {answer.get('label') or ', '.join(answer['labels']) or 'none'}", "bold")
    risks = {f"By {each['horizon']:g}": each["risk"] for each in answer.get("risks", ())}
    for name, chance in [*sorted(answer.get("probabilities", {}).items(), key=lambda item: -item[1]), *risks.items()]:
        say(f"  {name:30}{chance:6.1%} {'█' * round(chance * 30)}")
    return say(f"Not recorded, so imputed: {', '.join(answer['imputed']) or 'nothing'}")


def show_monitoring(seen: dict[str, Any]) -> None:
    say(f"{seen['predictions']:,} patients, and {len(seen['alerts']) or 'no'} alerts.", "bold")
    for alert in seen["alerts"]:
        say(f"  Version {alert['version']}: {alert['message']}", "yellow")
    if seen["cards"]["shown"]:
        say("Cards: {shown:,} sent, {accepted:,} accepted and {overridden:,} overridden.".format(**seen["cards"]))
    late = seen["outcomes"]
    if late["rows"] or late["pending"]:
        say(f"{late['rows']:,} outcomes are judged, and {late['pending']:,} are still to come.")
    if late["abstained"]:
        say(f"Left out because the model abstained: {late['abstained']:,}.")
    if late["metrics"]:
        say(f"For version {late['version']}:")
        _show_metrics(late["metrics"])


def show_notices(notices: Iterable[dict[str, Any]], style: str) -> None:
    for line in lines_of(notices):
        say(line, style)


def write_csv(csv: bytes, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(csv.decode("utf-8-sig").encode())
    else:
        save(csv, output)


def show_items(items: list[dict[str, Any]], *fields: str) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for field in fields:
        table.add_column(
            field.removesuffix("_at").replace("_", " ").capitalize(), overflow="fold", no_wrap=field == "id"
        )
    for item in items:
        cells = (
            "" if item[field] is None else str(item[field])[: 10 if field.endswith("_at") else None] for field in fields
        )
        table.add_row(*(Text(printable(cell)) for cell in cells))
    if items:
        console.print(table)


def show_version(model: Model) -> None:
    version = model.details
    positive = "" if version["positive_class"] is None else f" (positive class: {version['positive_class']})"
    console.print(f"\n{version['name']}, version {version['version']}", style="bold")
    console.print(printable(f"Predicts {version['target']}{positive} from {len(version['features'])} features."))
    _show_performance(version["performance"])
    console.print(printable(version["method"]))
    _show_held_out(version)
    if version["rows_removed_by_fold"] and not version["recalibration"]:
        console.print(f"Rows that label cleaning left out of each fold: {version['rows_removed_by_fold']}.")
    _show_verdict(version["verdict"])
    if "champion" not in version["aliases"]:
        console.print(
            f"An earlier version still serves. Promote this one, or predict with --version {version['version']}."
        )


def _show_metrics(metrics: dict[str, dict[str, float]]) -> None:
    table = Table("Figure", "Value", "95% interval", box=box.SIMPLE_HEAD)
    for name, figure in metrics.items():
        table.add_row(METRIC_NAMES[name], *_spelt(figure, 3))
    console.print(table)


def _spelt(figure: dict[str, float], usual_digits: int) -> tuple[str, str]:
    value, low, high = (fixed(figure[part], digits_for(figure, usual_digits)) for part in ("value", "low", "high"))
    return value, f"{low} to {high}"


def _show_parts(heading: str, lines: list[tuple[str, int, dict[str, Any]]], counted: str, names: Iterable[str]) -> None:
    """Each line is a name, a count and figures."""
    shown = [name for name in names if any(name in metrics for *_, metrics in lines)]
    table = Table(heading, counted, *(METRIC_NAMES[name] for name in shown), box=box.SIMPLE_HEAD)
    for name, count, metrics in lines:
        figures = map(metrics.get, shown)
        cells = ("{} ({})".format(*_spelt(each, 2)) if each else "–" for each in figures)
        table.add_row(Text(printable(name)), f"{count:,}", *cells)
    if lines:
        console.print(table)


def _show_performance(performance: dict[str, Any]) -> None:
    for last in performance["by_horizon"][-1:]:
        console.print(f"For the risk by {last['name']}:")
    _show_metrics(performance["metrics"])
    by_horizon = [(each["name"], each["events"], each["metrics"]) for each in performance["by_horizon"]]
    _show_parts("By", by_horizon, "Events", ("auc", "observed_expected", "calibration_slope"))


def _show_held_out(version: dict[str, Any]) -> None:
    lines = [(each["site"], each["rows"], each["metrics"]) for each in version["by_site"]]
    if latest := version["by_time"]:
        lines.append((f"From {latest['from']}", latest["rows"], latest["metrics"]))
    chief = WORDINGS[version["outcome"]["kind"]].by_place[0]
    _show_parts("Left out", lines, "Rows", (chief, "calibration_intercept", "mean_error"))


def _show_verdict(findings: list[dict[str, Any]]) -> None:
    for each in findings:
        console.print(
            printable(f"{each['heading']}: {each['answer']}"), style=None if each["is_reassuring"] else "yellow"
        )
