"""Rerun both papers' experiments, print their tables and draw their figures. It resumes where it was stopped."""

from benchmarks import tables
from benchmarks.studies import bdr, max_minus, settings

parser = tables.parser(__doc__)
parser.add_argument("--heavy-seconds", type=float, default=10, help="training time for each trial of a heavy network")
arguments = parser.parse_args()
bdr.run(arguments.data, arguments.results)
max_minus.run(arguments.data, arguments.results, arguments.heavy_seconds)
settings.run(arguments.data, arguments.results)
