"""The process that `core.isolation` forks. It has every feature's work loaded, so that a child starts at once."""

from scipy import stats  # The rest leave it to be loaded on first use, which spares the server half a second.

from app.core import isolation
from app.core.forking import fork_on_request
from app.datasets import work as datasets
from app.exports import work as exports
from app.jobs import work as jobs
from app.monitoring import plots as monitoring_plots
from app.monitoring import work as monitoring
from app.reports import plots, plots_of_models, word
from app.reports import work as reports
from app.reviews import work as reviews
from ml.monitoring import files

__all__ = [
    "datasets",
    "exports",
    "files",
    "jobs",
    "monitoring",
    "monitoring_plots",
    "plots",
    "reports",
    "reviews",
    "stats",
    "word",
]

if __name__ == "__main__":
    plots_of_models.learning_curves(
        [[1, 0.5]]
    )  # The first plot loads fonts and tables, which every child then inherits.
    fork_on_request(isolation.run)
