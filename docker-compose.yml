# Kafka, two workers, a simulated feed, Prometheus and Grafana, on one machine. See docs/service.md.
#   LOADKIN_TOKEN=$(openssl rand -hex 16) && export LOADKIN_TOKEN && docker compose up --build
name: loadkin

x-loadkin: &loadkin
  build: .
  volumes: [data:/data]

x-worker: &worker
  <<: *loadkin
  command: loadkin serve --store /data/store --broker kafka://kafka:9092 --host 0.0.0.0 --port 6066 --json-logs
  environment:
    LOADKIN_TOKEN: ${LOADKIN_TOKEN:?set it to a secret, which opens the dashboard and Grafana}
  depends_on: &ready
    init: {condition: service_completed_successfully}
    kafka: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:6066/healthz')"]
    interval: 15s
    start_period: 30s
  restart: unless-stopped
  stop_grace_period: 30s

services:
  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 10s
      start_period: 60s
    restart: unless-stopped

  init:
    <<: *loadkin
    command: loadkin init --store /data/store --timezone Europe/London --holidays GB-ENG

  worker1:
    <<: *worker
    ports: ["127.0.0.1:6066:6066"]

  worker2:
    <<: *worker
    ports: ["127.0.0.1:6067:6066"]

  # Half a year of 300 homes, at a day every 12 seconds.
  feed:
    <<: *loadkin
    command:
      - sh
      - -c
      - >-
        loadkin simulate --meters 300 --days 182 --holidays GB-ENG
        --out /data/feed.parquet --temperatures /data/temperatures.csv &&
        loadkin weather /data/temperatures.csv --store /data/store &&
        exec loadkin replay /data/feed.parquet --to kafka://kafka:9092 --pace 7200
    depends_on: *ready

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${LOADKIN_TOKEN}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/var/lib/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  data:
  kafka:
