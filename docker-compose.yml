# The portal behind a TLS proxy, on PostgreSQL and Redis. See docs/deployment.md.
x-portal: &portal
  build: .
  pull_policy: build
  environment:
    DATABASE_URL: postgres://wbcportal@postgres/wbcportal
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env} # in a URL, a / or # would break it
    REDIS_URL: redis://redis/0
    WBC_URL: ${WBC_URL:?set WBC_URL in .env to the https address that users open}
    WBC_PROXIES: ${WBC_PROXIES:-1}
    WBC_LOG_FORMAT: json
    WBC_PULSE_FILE: /tmp/pulse
    WEB_CONCURRENCY: ${WEB_CONCURRENCY:-2}
    # Without these, the keys are made on the data volume, and the images kept there.
    WBC_SECRET_KEY: ${WBC_SECRET_KEY:-}
    WBC_AUDIT_KEY: ${WBC_AUDIT_KEY:-}
    WBC_S3_URL: ${WBC_S3_URL:-}
    WBC_S3_ACCESS_KEY: ${WBC_S3_ACCESS_KEY:-}
    WBC_S3_SECRET_KEY: ${WBC_S3_SECRET_KEY:-}
    WBC_S3_REGION: ${WBC_S3_REGION:-}
  # Read-only, so that a backup from any service but the scheduler fails, and does not vanish with its container.
  volumes: [data:/data, "${WBC_BACKUPS:-backups}:/backups:ro"]
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: &logging { driver: local } # which rotates
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-pulse: &pulse
  test: find /tmp/pulse -mmin -1 | grep -q .
  start_period: 1m

services:
  proxy:
    image: caddy:2
    command: caddy run --config /etc/caddy/Caddyfile
    environment:
      WBC_URL: ${WBC_URL:?set WBC_URL in .env to the https address that users open}
      WBC_TLS: ${WBC_TLS:-internal}
    ports: ["80:80", "443:443"]
    volumes: ["./deploy:/etc/caddy:ro", "proxy:/data"]
    healthcheck: { test: nc -z 127.0.0.1 443 }
    restart: unless-stopped
    logging: *logging
    depends_on: [web]
  migrate:
    <<: *portal
    command: wbcportal migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
  web:
    <<: *portal
    command: gunicorn --config python:wbcportal.ops.serving --bind 0.0.0.0:8000
    ports: ["127.0.0.1:8000:8000"] # for scripts on this host
    healthcheck:
      test: python -c "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"
      start_period: 1m
  worker:
    <<: *portal
    command: wbcportal worker
    healthcheck: *pulse
  scheduler:
    <<: *portal
    command: wbcportal scheduler
    volumes: [data:/data, "${WBC_BACKUPS:-backups}:/backups"]
    healthcheck: *pulse
  watch:
    <<: *portal
    profiles: [camera]
    command: wbcportal watch /camera
    volumes: [data:/data, "${WBC_CAMERA:-/mnt/camera}:/camera:ro,rslave"] # so that it sees a share that is mounted later
    healthcheck: *pulse

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: wbcportal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    # Each web process keeps eight connections. A fuller log would quote records.
    command: postgres -c max_connections=300 -c log_min_error_statement=panic -c log_error_verbosity=terse
    volumes: [database:/var/lib/postgresql/data]
    shm_size: 256mb
    healthcheck: { test: pg_isready --host 127.0.0.1 --username wbcportal, interval: 3s, retries: 20 }
    restart: unless-stopped
    logging: *logging
  redis:
    image: redis:7
    command: redis-server --save "" # messages only wake workers, so none needs keeping
    healthcheck: { test: redis-cli ping, interval: 3s }
    restart: unless-stopped
    logging: *logging

volumes:
  backups:
  data:
  database:
  proxy:
