# POSTGRES_PASSWORD=... docker compose up --detach
# docker compose logs node | grep token:

x-bethink: &bethink
  build: .
  restart: unless-stopped
  stop_grace_period: 40s
  environment:
    BETHINK_STORE: postgresql://bethink@database/bethink
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: bethink
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=bethink]
      interval: 2s
      retries: 30

  node:
    <<: *bethink
    command: [serve, --no-worker]
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/ready')"]
      interval: 10s

  worker:
    <<: *bethink
    command: [worker]

volumes:
  database:
