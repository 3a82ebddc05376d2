"""Rerun both papers' experiments, print their tables and draw their figures. It resumes where it was stopped."""

from benchmarks import tables
from benchmarks.studies import bdr, max_minus, settings

arguments = tables.parser(__doc__).parse_args()
bdr.run(arguments.data, arguments.results)
max_minus.run(arguments.data, arguments.results)
settings.run(arguments.data, arguments.results)
