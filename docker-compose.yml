# A simulated fleet, predicted by a model trained on it. See docs/deployment.md.
#   map         http://localhost:6066   password: docker compose exec monitor cat /secrets/token
#   Grafana     http://localhost:3000
#   Prometheus  http://localhost:9090
#   Kafka       localhost:9092
name: nextfix

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, unlike the default

x-nextfix: &nextfix
  <<: *confined
  image: nextfix:0.1.0
  pull_policy: never # `setup` builds it
  init: true
  read_only: true
  tmpfs: [/tmp]

x-settings: &settings
  NEXTFIX_BOOTSTRAP: kafka:19092
  NEXTFIX_MODEL: /models/simulated
  NEXTFIX_HTTP_HOST: 0.0.0.0
  NEXTFIX_HTTP_PORT: "6066"

x-service: &service
  <<: *nextfix
  environment: *settings
  volumes: ["models:/models:ro"]
  stop_grace_period: 30s
  depends_on:
    kafka: { condition: service_healthy }
    setup: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 3m

services:
  kafka:
    <<: *confined
    image: apache/kafka:4.2.2 # the version of `nextfix broker`; see docs/operations.md
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,INSIDE://0.0.0.0:19092,CONTROLLER://127.0.0.1:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: "24"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 20s
      timeout: 20s
      start_period: 2m

  # Makes the monitor's token and trains the model, unless they are there from last time.
  setup:
    <<: *nextfix
    build: { context: ., dockerfile: deploy/Dockerfile }
    pull_policy: build
    restart: "no"
    volumes: ["models:/models", "secrets:/secrets"]
    entrypoint: [sh, -ec]
    command:
      - |
        test -s /secrets/token || python -c "import secrets; print(secrets.token_hex())" > /secrets/token
        test -f /models/simulated/manifest.json && exit
        nextfix simulate --out /models/history.parquet
        nextfix train /models/history.parquet --out /models/simulated --quick

  fleet:
    <<: *nextfix
    command: [simulate, --live]
    environment:
      NEXTFIX_BOOTSTRAP: kafka:19092
    depends_on:
      ingest: { condition: service_healthy }

  ingest:
    <<: *service
    command: [run, ingest]

  router:
    <<: *service
    command: [run, router]

  predictor:
    <<: *service
    command: [run, predictor]

  scorer:
    <<: *service
    command: [run, scorer]

  monitor:
    <<: *service
    command: [run, monitor]
    hostname: monitor # part of its consumer group's name
    ports: ["127.0.0.1:6066:6066"]
    volumes: ["models:/models:ro", "secrets:/secrets:ro"]
    environment:
      <<: *settings
      NEXTFIX_TOKEN_FILE: /secrets/token
      NEXTFIX_TILES: ${NEXTFIX_TILES:-}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 1m

  grafana:
    <<: *confined
    image: grafana/grafana:12.3.1
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    # No account exists, so there is no password to guess. Visitors can only look.
    environment:
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/accuracy.json
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 1m

volumes:
  kafka:
  models:
  secrets:
  prometheus:
  grafana:
