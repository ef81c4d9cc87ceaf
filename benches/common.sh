# shellcheck shell=bash
# Builds the programs and starts three brokers. All that it starts ends with the script.
# LAGLENS names a binary to measure in place of a new release build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
port=${BENCH_PORT:-19192}
work=$(mktemp -d)
started=()
broker_properties=()
export KAFKA_CLUSTER_DIR=$work/cluster KAFKA_JVM_FLAGS=-Xmx2g

need() {
  for program; do
    command -v "$program" >/dev/null || { echo "$program is missing. Install it, and run this again." >&2 && exit 2; }
  done
}

cluster() { "$root/tests/kafka/cluster.sh" "$@"; }
stage() { "$work/stage" "$1" "$near" "${@:2}"; }
say() { echo "== $*" >&2; }

clean_up() {
  kill "${started[@]}" 2>/dev/null || true
  cluster stop
  rm -rf "$work"
}

# It prints the requests and the bytes of responses that the proxy has passed since the last call.
traffic() { cat <"/dev/tcp/127.0.0.1/$((port + 13))"; }

start_proxy() {
  # shellcheck disable=SC2034
  far=127.0.0.1:$((port + 10)),127.0.0.1:$((port + 11)),127.0.0.1:$((port + 12))
  "$work/stage" proxy $((port + 10)) $((port + 3)) 20 &
  started+=($!)
}

build() {
  need go java
  trap clean_up EXIT
  say building
  if [ -z "${LAGLENS:-}" ]; then
    need cargo
    cargo build --release --locked --quiet --manifest-path "$root/Cargo.toml"
  fi
  cp "${LAGLENS:-${CARGO_TARGET_DIR:-$root/target}/release/laglens}" "$work/laglens"
  go build -C "$root/benches" -o "$work" ./peer ./stage
}

start_brokers() {
  say starting three brokers
  # Staging thousands of partitions on few cores can delay a heartbeat.
  printf '%s\n' offsets.topic.num.partitions=50 broker.session.timeout.ms=30000 "${broker_properties[@]}" >"$work/broker.properties"
  near=$(cluster start --brokers 3 --port "$port" --proxied $((port + 10)) --config "$work/broker.properties" --owner $$)
}

set_up() {
  build
  start_brokers
}
