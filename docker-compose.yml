# The production stack. docs/deployment.md says what goes into .env; then: docker compose up
# The log of `setup` has the link that creates the first administrator.
name: readerstudy

x-ours: &ours
  build:
    context: .
    args:
      EXTRAS: ${READERSTUDY_EXTRAS:-ai,s3}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-lasting: &lasting
  restart: unless-stopped
  logging:
    driver: local # it rotates, where the default fills the disk

x-settings: &settings
  READERSTUDY_HOME: /data
  READERSTUDY_URL: &url ${READERSTUDY_URL:?set it in .env to the https address that people type}
  DATABASE_URL: postgres://readerstudy_site:${SITE_PASSWORD:?set it in .env}@database:5432/readerstudy
  REDIS_URL: redis://redis:6379/0
  READERSTUDY_ADDRESS_HEADER: X-Forwarded-For
  READERSTUDY_ACCEL_PREFIX: /stored/
  # These pass from .env if they are there.
  READERSTUDY_API_RATE:
  READERSTUDY_GPU_MODE:
  READERSTUDY_IDLE_MINUTES:
  READERSTUDY_IMPORT_FOLDERS:
  READERSTUDY_MAIL_FROM:
  READERSTUDY_PASSWORD_DAYS:
  READERSTUDY_REQUIRE_TOTP:
  READERSTUDY_S3_ACCESS_KEY:
  READERSTUDY_S3_CA:
  READERSTUDY_S3_REGION:
  READERSTUDY_S3_SECRET_KEY:
  READERSTUDY_S3_URL:
  READERSTUDY_SECRET_KEY:
  READERSTUDY_SMTP_URL:
  READERSTUDY_WEIGHTS_FOLDER:
  WEB_CONCURRENCY:

x-site: &site
  <<: [*ours, *lasting]
  environment: *settings
  volumes: ["files:/data"]
  depends_on:
    setup: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

# Every worker also runs the sweep, which requeues the jobs of one that died.
x-worker: &worker
  <<: *site
  # PyTorch hands batches between processes through shared memory.
  shm_size: 2gb
  healthcheck:
    test: [CMD, readerstudy, health, --worker]
    interval: 60s
    timeout: 30s
    start_period: 120s

services:
  database:
    <<: *lasting
    image: postgres:17
    user: postgres
    # By default its log would quote the statement and the row of each error.
    command: >-
      postgres -c max_connections=250 -c log_error_verbosity=terse -c log_min_error_statement=panic
    stop_signal: SIGINT # SIGTERM would wait for every client to leave
    stop_grace_period: 90s
    shm_size: 256mb
    environment:
      POSTGRES_USER: readerstudy
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the image's first, temporary server has only a socket.
      test: [CMD, pg_isready, --dbname, "postgres://readerstudy@127.0.0.1:5432/postgres"]
      interval: 5s
      start_period: 120s

  redis:
    <<: *lasting
    image: redis:7
    user: redis
    # Jobs are rows in the database, so Redis has nothing to keep.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, -e, -u, "redis://127.0.0.1:6379", ping]
      interval: 5s
      start_period: 30s

  # The one service that connects as the tables' owner. It migrates, and grants the site's role.
  setup:
    <<: *ours
    command: [readerstudy, setup]
    environment:
      <<: *settings
      DATABASE_URL: postgres://readerstudy:${POSTGRES_PASSWORD:?set it in .env}@database:5432/readerstudy
      READERSTUDY_SITE_ROLE: readerstudy_site
      READERSTUDY_SITE_ROLE_PASSWORD: ${SITE_PASSWORD:?set it in .env}
    volumes: ["files:/data"]
    depends_on:
      database: { condition: service_healthy }

  web:
    <<: *site
    command: [gunicorn, --config, deploy/web.py, --bind, "unix:/sockets/web"]
    volumes: ["files:/data", "sockets:/sockets"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --unix-socket, /sockets/web, "http://localhost/health/ready"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *worker
    # With the profile named in .env, it leaves the queue `gpu` to the GPU worker.
    command: readerstudy worker ${COMPOSE_PROFILES:+--queue default}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: [readerstudy, worker, --queue, gpu]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  proxy:
    <<: [*ours, *lasting]
    command: >-
      python -m deploy.proxy --listen 0.0.0.0:8443 --socket /sockets/web --files /data/files
      --certificates /certificates ${READERSTUDY_CERTIFICATES:+--supplied}
    environment:
      READERSTUDY_URL: *url
      READERSTUDY_TRUSTED_PROXY:
    ports: ["${READERSTUDY_PUBLISH:-443}:8443"]
    volumes:
      - files:/data:ro
      - sockets:/sockets
      - ${READERSTUDY_CERTIFICATES:-certificates}:/certificates
    depends_on:
      web: { condition: service_started }
    healthcheck:
      test: [CMD, curl, --fail, --silent, --insecure, "https://127.0.0.1:8443/health/proxy"]
      interval: 10s
      start_period: 30s

volumes:
  certificates:
  database:
  files:
  sockets:
