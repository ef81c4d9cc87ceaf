# shellcheck shell=bash
# Builds the programs and starts three brokers. All that it starts ends with the script.
# LAGLENS names a binary to measure in place of a new release build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
port=${BENCH_PORT:-19192}
# Each broker has a second listener, which advertises the ports of the delaying proxy.
advertised_port=$((port + 10))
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
  near=$(cluster start --brokers 3 --port "$port" --proxied "$advertised_port" --config "$work/broker.properties" --owner $$)
}

# Deleted groups would stay in the offsets topic, so each case gets brokers of its own.
new_brokers() {
  cluster stop
  KAFKA_CLUSTER_DIR=$(mktemp -d "$work/cluster.XXXXXX")
  start_brokers
}

# timed ROUNDS RUNS COMMAND... The commands take turns, so that a drift of the machine hits all.
# Prints, for each, the median and the quartiles in milliseconds.
timed() {
  for _ in $(seq "$1"); do
    hyperfine -N --ignore-failure --style none --runs "$2" --export-json "$work/round.json" "${@:3}" 2>/dev/null
    jq -c '[.results[].times]' "$work/round.json"
  done | jq -rs 'transpose[] | add | sort | . as $times | [0.5, 0.25, 0.75] | map($times[($times | length - 1) * . | round] * 1000) | @tsv'
}

peak_mb() { /usr/bin/time -q -f %M -o "$work/peak" "$@" >/dev/null 2>&1 || true; echo $((($(cat "$work/peak") + 512) / 1024)); }

# join PREFIX COUNT gives the first groups a member each, which fetches nothing.
join() {
  "$work/stage" members "$near" "$@" >"$work/members" &
  started+=($!)
  for _ in $(seq 120); do grep -q ready "$work/members" || sleep 1; done
}

# After 85s a wait counts as long. Until then the brokers are warmed.
# shellcheck disable=SC2034
AGE_OF_STOPS=90

set_up() {
  build
  start_brokers
}
