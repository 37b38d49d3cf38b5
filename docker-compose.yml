# The portal on PostgreSQL and Redis. See docs/deployment.md.
x-portal: &portal
  build: .
  image: wbcportal
  pull_policy: build
  environment:
    DATABASE_URL: postgres://wbcportal:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@postgres/wbcportal
    REDIS_URL: redis://redis/0
    WBC_URL: ${WBC_URL:-http://127.0.0.1:8000}
  volumes: [data:/data]
  restart: unless-stopped
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  migrate:
    <<: *portal
    command: wbcportal migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
  web:
    <<: *portal
    ports: ["127.0.0.1:8000:8000"] # for a TLS proxy on this host
  worker:
    <<: *portal
    command: wbcportal worker
  scheduler:
    <<: *portal
    command: wbcportal scheduler

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: wbcportal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: { test: pg_isready --host 127.0.0.1 --username wbcportal, interval: 3s, retries: 20 }
    restart: unless-stopped
  redis:
    image: redis:7
    command: redis-server --save "" # messages only wake workers, so none needs keeping
    healthcheck: { test: redis-cli ping, interval: 3s }
    restart: unless-stopped

volumes:
  data:
  database:
