# A container for each service. Make the keys first; docs/operating.md has the steps.
name: maproom

x-settings: &settings
  HOME: /tmp
  NUMBA_CACHE_DIR: /var/lib/maproom/kernels
  MAPROOM_DATA: /var/lib/maproom/data
  MAPROOM_KEYS: /run/secrets

x-storage: &storage
  <<: *settings
  MAPROOM_DATABASE: postgresql://maproom@/postgres?host=/run/postgresql
  MAPROOM_DATABASE_PASSWORD: /run/secrets/database-password

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: local}

x-service: &service
  <<: *confined
  image: maproom:local
  pull_policy: never
  user: "10001"
  init: true
  environment: *settings
  secrets: [internal-ca.crt, internal.pem, bus.public, member.secret]
  volumes: ["kernels:/var/lib/maproom/kernels"]

x-storing-service: &storing-service
  <<: *service
  environment: *storage
  secrets: [internal-ca.crt, internal.pem, bus.public, member.secret, database-password]
  volumes: ["kernels:/var/lib/maproom/kernels", "database-socket:/run/postgresql"]
  depends_on: {postgres: {condition: service_healthy}}

# The first start compiles the kernels, which takes a minute or two.
x-health: &health {interval: 60s, timeout: 20s, retries: 2, start_period: 5m, start_interval: 5s}

services:
  postgres:
    <<: *confined
    image: postgres:17-bookworm
    user: "999"
    # It has no network: the services that store reach it through the socket in a volume.
    network_mode: none
    environment: {PGDATA: /var/lib/postgresql/data}
    entrypoint:
      - sh
      - -c
      - >-
        [ -s "$$PGDATA/PG_VERSION" ] || initdb --username=maproom --encoding=UTF8
        --auth=scram-sha-256 --pwfile=/run/secrets/database-password;
        exec postgres -c listen_addresses= -k /run/postgresql
    secrets: [database-password]
    volumes: ["database:/var/lib/postgresql/data", "database-socket:/run/postgresql"]
    healthcheck: {<<: *health, test: [CMD, pg_isready, -q, -h, /run/postgresql, -U, maproom]}

  bus:
    <<: *service
    build: {context: ., dockerfile: deploy/Dockerfile, args: {EXTRAS: "${MAPROOM_EXTRAS:-postgres}"}}
    pull_policy: build
    command: [maproom, serve, bus]
    secrets: [internal-ca.crt, internal.pem, bus.public, bus.secret, member.secret]
    healthcheck: {<<: *health, test: [CMD, maproom, probe, bus]}

  gateway:
    <<: *storing-service
    command: [maproom, serve, gateway]
    environment:
      <<: *storage
      MAPROOM_HOST: 0.0.0.0
      MAPROOM_REST_PORT: "7458"
      MAPROOM_METRICS_PORT: "7459"
      MAPROOM_OWNER_TOKEN: /run/secrets/token
    secrets:
      - internal-ca.crt
      - internal.pem
      - bus.public
      - member.secret
      - database-password
      - gateway.crt
      - gateway.key
      - token
    ports:
      - ${MAPROOM_PUBLISH:-127.0.0.1}:7450:7450
      - ${MAPROOM_PUBLISH:-127.0.0.1}:7458:7458
      - ${MAPROOM_PUBLISH:-127.0.0.1}:7459:7459
    healthcheck: {<<: *health, test: [CMD, maproom, probe, gateway]}

  # It holds no key to the other services, and calls the gateway as any client does.
  console:
    <<: *service
    command: [maproom, serve, console]
    environment: {<<: *settings, MAPROOM_HOST: 0.0.0.0}
    secrets: [ca.crt, gateway.crt, gateway.key]
    volumes: []
    ports: ["${MAPROOM_PUBLISH:-127.0.0.1}:8501:8501"]
    healthcheck: {<<: *health, test: [CMD, maproom, probe, console]}

  simulation:
    <<: *service
    command: [maproom, serve, simulation]
    healthcheck: {<<: *health, test: [CMD, maproom, probe, simulation]}

  encoder:
    <<: *service
    command: [maproom, serve, encoder]
    healthcheck: {<<: *health, test: [CMD, maproom, probe, encoder]}

  threat:
    <<: *service
    command: [maproom, serve, threat]
    healthcheck: {<<: *health, test: [CMD, maproom, probe, threat]}

  expert:
    <<: *service
    command: [maproom, serve, expert]
    healthcheck: {<<: *health, test: [CMD, maproom, probe, expert]}

  forecast:
    <<: *service
    command: [maproom, serve, forecast]
    healthcheck: {<<: *health, test: [CMD, maproom, probe, forecast]}

  inference:
    <<: *storing-service
    command: [maproom, serve, inference]
    healthcheck: {<<: *health, test: [CMD, maproom, probe, inference]}

  decision:
    <<: *storing-service
    command: [maproom, serve, decision]
    environment: {<<: *storage, MAPROOM_PREPARATION_EFFORT: "${MAPROOM_PREPARATION_EFFORT:-1}"}
    volumes:
      - kernels:/var/lib/maproom/kernels
      - database-socket:/run/postgresql
      - preparations:/var/lib/maproom/data
    healthcheck: {<<: *health, test: [CMD, maproom, probe, decision]}

  trainer:
    <<: *storing-service
    command: [maproom, serve, trainer]
    volumes:
      - kernels:/var/lib/maproom/kernels
      - database-socket:/run/postgresql
      - jobs:/var/lib/maproom/data
    healthcheck: {<<: *health, test: [CMD, maproom, probe, trainer]}

volumes: {database: {}, database-socket: {}, kernels: {}, jobs: {}, preparations: {}}

secrets:
  ca.crt: {file: keys/ca.crt}
  gateway.crt: {file: keys/gateway.crt}
  gateway.key: {file: keys/gateway.key}
  internal-ca.crt: {file: keys/internal-ca.crt}
  internal.pem: {file: keys/internal.pem}
  bus.public: {file: keys/bus.public}
  bus.secret: {file: keys/bus.secret}
  member.secret: {file: keys/member.secret}
  database-password: {file: keys/database-password}
  token: {file: keys/token}
