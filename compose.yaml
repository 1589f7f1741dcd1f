# Two nodes on PostgreSQL, sharing a workspace. Untested: it has not been run, for lack of a Docker engine.
# Put POSTGRES_PASSWORD (letters and digits, since it goes into a URL) and Turnkeeper's settings in .env beside this file.

x-node: &node
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  # Landlock confines the agent's commands if the host has Linux 6.2 or later, so no privilege is added here.
  env_file: .env
  environment:
    TURNKEEPER_DATABASE_URL: postgresql://turnkeeper:${POSTGRES_PASSWORD:?Set it in .env}@postgres/turnkeeper
    POSTGRES_PASSWORD: ""  # under this name it would be neither masked nor kept from agents
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: turnkeeper
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=turnkeeper]
      interval: 5s
      retries: 12

  one:
    <<: *node
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["home-one:/data", "workspace:/workspace"]

  two:
    <<: *node
    ports: ["127.0.0.1:8471:8470"]
    volumes: ["home-two:/data", "workspace:/workspace"]

volumes:
  database:
  home-one:
  home-two:
  workspace:
