FROM python:3.11-slim

# For Chinese names in the plots of a Word report.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-wqy-microhei && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 maxminus && install -d -o maxminus -m 700 /data

WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY maxminus maxminus
COPY migrations migrations
COPY ml ml
COPY worker worker
RUN pip install --no-cache-dir --constraint constraints.txt .

USER maxminus
WORKDIR /data
ENV MAXMINUS_DATA_DIR=/data
EXPOSE 8000
CMD ["maxminus", "serve", "--host", "0.0.0.0"]
