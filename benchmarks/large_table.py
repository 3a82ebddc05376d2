"""Uploading diabetes130 and training the default job on it: a tenth of its rows, then all, with and without a limit."""

import gzip
import io
import time

import pandas

from benchmarks import service, tables
from benchmarks.runs import print_table

TIME_LIMIT = 120


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--upload-only", action="store_true")
    arguments = parser.parse_args()
    source, uploads, jobs = tables.load(arguments.data, "diabetes130"), [], []
    for count, limits in ((len(source.rows) // 10, [None]), (len(source.rows), [None, TIME_LIMIT])):
        data = gzip.compress(source.csv(range(count)), compresslevel=6)
        started = time.monotonic()
        pandas.read_csv(io.BytesIO(data), compression="gzip", low_memory=False).describe(include="all")
        peer_seconds = time.monotonic() - started
        with service.embedded() as api:
            service.wait_until_idle(api.server)
            idle = service.megabytes(api.server)
            with service.usage_of(api.server, every=0.05) as upload:
                dataset = api.upload(data)
            uploads.append((count, upload.seconds, round(upload.megabytes - idle), peer_seconds))
            for limit in () if arguments.upload_only else limits:
                request = {"options": {"time_limit_seconds": limit}, **source.job}
                with service.usage_of(api.server, every=2) as job:
                    model = api.succeeded(api.submit(dataset, "large", **request), seconds=3600)["model"]
                auroc = api.get(f"/v1/models/large/versions/{model['version']}").json()["metrics"]["auroc"]["value"]
                jobs.append((count, limit, round(job.seconds), round(job.megabytes), auroc))
    print_table("Upload and profile", ["rows", "seconds", "MB above idle", "pandas, read and describe"], uploads)
    print_table("Default job", ["rows", "time limit", "seconds", "MB, whole service", "AUROC"], jobs)


if __name__ == "__main__":
    main()
