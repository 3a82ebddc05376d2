"""A version's plots as files, for a journal."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence

from app.reports.canvas import Line
from app.reports.plots import Plots
from ml.prediction.files import as_inert_text

_NO_FONT = (
    "The server has no font for some characters, so the PNG files below show boxes in their place. The SVG files are "
    "whole. For Chinese, install fonts-wqy-microhei or fonts-noto-cjk on the server and download again.\n\n"
)


def zipped(plots: Plots) -> bytes:
    buffer, lacking = io.BytesIO(), []
    headed = [(heading, plot) for section in plots.values() for heading, own in section.items() for plot in own]
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, (heading, plot) in enumerate(headed, start=1):
            words = re.findall(r"[^\W_]+", f"{plot.title[:50]} {heading[:40]}".lower())
            name = "-".join([f"{number:02}", *words])
            archive.writestr(f"{name}.svg", plot.svg)
            archive.writestr(f"{name}.png", plot.png or b"", zipfile.ZIP_STORED)
            archive.writestr(f"{name}.csv", _as_csv(plot.numbers))
            lacking += [f"{name}.png\n"] * plot.lacks_glyphs
        if lacking:
            archive.writestr("00-read-me.txt", "".join([_NO_FONT, *lacking]))
    return buffer.getvalue()


def _as_csv(lines: Sequence[Line]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for line in lines for name in line)))
    writer.writeheader()
    for line in lines:
        writer.writerow({name: as_inert_text(cell) if isinstance(cell, str) else cell for name, cell in line.items()})
    return text.getvalue().encode("utf-8-sig")
