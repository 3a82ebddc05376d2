"""The `maxminus` command, which joins the service and the worker."""
