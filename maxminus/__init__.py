"""Train and use clinical prediction models: `Client` talks to a service, and `Bundle` needs none."""

from maxminus.client.bundles import Bundle
from maxminus.client.errors import MaxminusError
from maxminus.client.jobs import Job
from maxminus.client.models import Model, Validation
from maxminus.client.results import Dataset, Estimate, Report
from maxminus.client.service import Client
from maxminus.client.tables import File

__all__ = ["Bundle", "Client", "Dataset", "Estimate", "File", "Job", "MaxminusError", "Model", "Report", "Validation"]
