# PostgreSQL, a controller and any number of agents on one machine:
#   POSTGRES_PASSWORD=choose-one AGENTS=3 docker compose run --rm --use-aliases controller
# The result stays in the volume "results".
name: orderstorm

x-orderstorm: &orderstorm
  image: orderstorm
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  volumes: ["keys:/keys:ro"]

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 60

  keygen:
    <<: *orderstorm
    # The others wait for this service and use its image. Builds of one tag at once can fail.
    build: {context: ../.., dockerfile: deploy/container/Containerfile}
    volumes: ["keys:/keys"]
    command: [sh, -c, "test -e /keys/agent.pem || orderstorm keygen /keys"]

  agent:
    <<: *orderstorm
    command: [orderstorm-agent, --controller, "tcp://controller:7400", --credentials, /keys]
    deploy:
      replicas: ${AGENTS:-2}
    depends_on:
      keygen: {condition: service_completed_successfully}

  controller:
    <<: *orderstorm
    volumes: ["keys:/keys:ro", "results:/results"]
    environment:
      PGHOST: postgres
      PGUSER: postgres
      PGPASSWORD: ${POSTGRES_PASSWORD}
    command:
      - sh
      - -c
      - >-
        set -- --listen tcp://0.0.0.0:7400 --expect ${AGENTS:-2} --credentials /keys &&
        orderstorm load "$$@" -w ${WAREHOUSES:-10} &&
        exec orderstorm run "$$@" --warmup ${WARMUP:-30s} --duration ${DURATION:-5m}
    depends_on:
      postgres: {condition: service_healthy}
      agent: {condition: service_started}

volumes:
  keys:
  results:
