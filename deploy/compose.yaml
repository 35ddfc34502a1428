# A simulated city, streamed through Kafka into Tapshift, with its monitoring. In this folder:
#
#   (umask 077; printf '%s=%s\n' TAPSHIFT_TOKEN "$(openssl rand -hex 24)" \
#                                TAPSHIFT_READ_TOKEN "$(openssl rand -hex 24)" \
#                                GRAFANA_PASSWORD "$(openssl rand -hex 24)" > .env)
#   docker compose up --build --detach
name: tapshift

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging: { driver: local }  # This driver rotates its files.

x-tapshift: &tapshift
  <<: *service
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  read_only: true
  tmpfs: [/tmp]

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_NUM_PARTITIONS: 3
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9092", --list]
      interval: 20s
      timeout: 20s
      start_period: 60s

  # Once, into a new database: the city's stops and seven weeks up to yesterday's service day.
  history:
    <<: *tapshift
    restart: "no"
    entrypoint: [sh, -ec]
    command:
      - |
        test ! -e "$$TAPSHIFT_DB.loaded" || exit 0
        cd "$$(mktemp -d)"
        tapshift simulate --out past.parquet --stops-out stops.csv --grouped --disrupted \
          --days 49 --to "$$(TZ=Europe/Lisbon date -d '27 hours ago' +%F)"
        tapshift load past.parquet --stops stops.csv --timezone Europe/Lisbon
        touch "$$TAPSHIFT_DB.loaded"
    volumes: ["tapshift:/data"]

  # Today's taps so far, then each second's. After a restart it repeats them under the same ids.
  simulator:
    <<: *tapshift
    command: [simulate, --kafka, "kafka:9092", --topic, validations, --days, "0", --disrupted, --live]
    healthcheck: { disable: true }
    depends_on:
      kafka: { condition: service_healthy }

  tapshift:
    <<: *tapshift
    environment:
      TAPSHIFT_TOKEN: ${TAPSHIFT_TOKEN:?put a random token in deploy/.env}
      TAPSHIFT_READ_TOKEN: ${TAPSHIFT_READ_TOKEN:?put a second random token in deploy/.env}
      TAPSHIFT_INGEST_TOKEN: ${TAPSHIFT_INGEST_TOKEN:-}
      TAPSHIFT_KAFKA: kafka:9092
      TAPSHIFT_TOPIC: validations
      TAPSHIFT_BACKUP_DIR: /backups
      TAPSHIFT_ALERTMANAGER: http://alertmanager:9093
      TAPSHIFT_PUBLIC_URL: http://localhost:8470
      TAPSHIFT_WEBHOOK: ${TAPSHIFT_WEBHOOK:-}
      TAPSHIFT_WEBHOOK_SECRET: ${TAPSHIFT_WEBHOOK_SECRET:-}
      TAPSHIFT_NOTIFY: ${TAPSHIFT_NOTIFY:-}
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["tapshift:/data", "backups:/backups"]
    stop_grace_period: 1m
    depends_on:
      kafka: { condition: service_healthy }
      history: { condition: service_completed_successfully }

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=35d
      - --web.external-url=http://localhost:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [tapshift_read_token]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://localhost:9093
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put a random password in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/ridership.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

secrets:
  tapshift_read_token: { environment: TAPSHIFT_READ_TOKEN }

volumes:
  kafka:
  tapshift:
  backups:
  prometheus:
  alertmanager:
  grafana:
