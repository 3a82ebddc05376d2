# The scaled deployment. docs/operations.md says how to make the .env file that it needs.

x-maxminus: &maxminus
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-settings: &settings
  MAXMINUS_DATABASE_URL: postgresql://maxminus:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/maxminus
  MAXMINUS_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  MAXMINUS_MAX_MEGABYTES: ${MAXMINUS_MAX_MEGABYTES:-}
  MAXMINUS_MAX_ROWS: ${MAXMINUS_MAX_ROWS:-}
  MAXMINUS_MAX_COLUMNS: ${MAXMINUS_MAX_COLUMNS:-}
  MAXMINUS_MAX_CLASSES: ${MAXMINUS_MAX_CLASSES:-}
  MAXMINUS_MAX_PATIENTS: ${MAXMINUS_MAX_PATIENTS:-}
  MAXMINUS_ENCODING: ${MAXMINUS_ENCODING:-}
  MAXMINUS_OIDC_ISSUER: ${MAXMINUS_OIDC_ISSUER:-}
  MAXMINUS_OIDC_CLIENT_ID: ${MAXMINUS_OIDC_CLIENT_ID:-}
  MAXMINUS_OIDC_CLIENT_SECRET: ${MAXMINUS_OIDC_CLIENT_SECRET:-}
  MAXMINUS_OIDC_SCOPE: ${MAXMINUS_OIDC_SCOPE:-}
  MAXMINUS_OIDC_GROUPS_CLAIM: ${MAXMINUS_OIDC_GROUPS_CLAIM:-}
  MAXMINUS_PRELOAD: ${MAXMINUS_PRELOAD:-}
  MAXMINUS_MAX_QUEUED_JOBS: ${MAXMINUS_MAX_QUEUED_JOBS:-}
  MAXMINUS_LEASE_SECONDS: ${MAXMINUS_LEASE_SECONDS:-}
  MAXMINUS_DATABASE_TIMEOUT_SECONDS: ${MAXMINUS_DATABASE_TIMEOUT_SECONDS:-}
  MAXMINUS_MODEL_CACHE_MEGABYTES: ${MAXMINUS_MODEL_CACHE_MEGABYTES:-}

x-worker: &worker
  <<: *maxminus
  command: [maxminus, worker]
  environment: *settings
  healthcheck:
    test: [CMD, maxminus, worker, --check]
    interval: 30s
    start_period: 60s

services:
  postgres:
    image: postgres:15
    # An error's DETAIL line can quote a row.
    command: [postgres, -c, log_error_verbosity=terse]
    restart: unless-stopped
    environment:
      POSTGRES_USER: maxminus
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, maxminus]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    # It holds only job ids, which are sent again if they are lost.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  api:
    <<: *maxminus
    command: [maxminus, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      MAXMINUS_ADMIN_KEY: ${MAXMINUS_ADMIN_KEY:?set it in .env}
      # A reverse proxy on the host arrives from Docker's gateway. Trusting it lets the cookie be marked Secure.
      FORWARDED_ALLOW_IPS: "*"
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
      interval: 10s
      start_period: 60s

  worker: *worker

volumes:
  database:
