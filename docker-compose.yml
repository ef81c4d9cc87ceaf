# Apache Kafka on localhost:9092, with traffic, a healthy group and a stuck one.
services:
  kafka:
    image: apache/kafka:4.4.0
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 5s
      timeout: 20s
      retries: 30

  traffic:
    image: apache/kafka:4.4.0
    depends_on:
      kafka:
        condition: service_healthy
    init: true
    volumes:
      - ./deploy/traffic.sh:/traffic.sh:ro
    entrypoint: [bash, /traffic.sh, "kafka:19092"]

  # With --profile prometheus. It shares the host's network, to reach laglens serve on loopback.
  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [prometheus]
    network_mode: host
    command: [--config.file=/etc/laglens/prometheus.yml, --web.listen-address=127.0.0.1:9090]
    volumes:
      - ./deploy:/etc/laglens:ro
