#!/usr/bin/env bash
# Writes 30 records a second to the topic orders for a day. The group billing keeps up, and
# orders-service stops after 50 records.
#
# usage: traffic.sh HOST:PORT
# KAFKA_TOOL runs a class of org.apache.kafka.tools; the default suits the apache/kafka image.
set -euo pipefail

bootstrap=${1:?usage: traffic.sh HOST:PORT}
tool() {
  if [ -n "${KAFKA_TOOL:-}" ]; then
    read -ra runner <<<"$KAFKA_TOOL"
    exec "${runner[@]}" "$@" --bootstrap-server "$bootstrap"
  fi
  exec /opt/kafka/bin/kafka-run-class.sh "org.apache.kafka.tools.$1" "${@:2}" --bootstrap-server "$bootstrap"
}
trap 'jobs -p | xargs -r kill' EXIT

(tool TopicCommand --create --if-not-exists --topic orders --partitions 3)
tool VerifiableProducer --topic orders --throughput 30 --repeating-keys 100 --max-messages 2592000 >/dev/null &
tool consumer.ConsoleConsumer --topic orders --group billing --from-beginning >/dev/null &
(tool consumer.ConsoleConsumer --topic orders --group orders-service --from-beginning --max-messages 50) >/dev/null
wait
