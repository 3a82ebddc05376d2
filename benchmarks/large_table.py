"""Uploading diabetes130 and training the default job on it, beside the last release."""

import gzip

from benchmarks import service, tables
from benchmarks.runs import print_table


def measure(source: tables.Source, **settings: object) -> tuple[float, int, int, int, float]:
    data = gzip.compress(source.csv(), compresslevel=6)
    with service.embedded(**settings) as api:
        service.wait_until_idle(api.server)
        idle = service.megabytes(api.server)
        with service.usage_of(api.server, every=0.2) as upload:
            dataset = api.upload(data)
        with service.usage_of(api.server, every=2) as job:
            api.succeeded(api.submit(dataset, "large", options={}, **source.job), seconds=3600)
        auroc = api.get("/v1/models/large").json()["metrics"]["auroc"]["value"]
    return upload.seconds, round(upload.megabytes - idle), round(job.seconds), round(job.megabytes), auroc


def main() -> None:
    parser = tables.parser(__doc__)
    service.add_released(parser)
    arguments = parser.parse_args()
    source = tables.load(arguments.data, "diabetes130")
    services = {"maxminus": {}, "released": {"command": arguments.released}}
    header = ["", "upload, s", "MB above idle", "default job, s", "MB, whole service", "AUROC"]
    print_table("diabetes130", header, ((name, *measure(source, **own)) for name, own in services.items()))


if __name__ == "__main__":
    main()
