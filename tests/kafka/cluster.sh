#!/usr/bin/env bash
# Runs Apache Kafka on loopback, for the tests and for people.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: cluster.sh COMMAND [OPTIONS]

  start            Start a new cluster and print its bootstrap address
    --brokers N      1 (default) or 3
    --port P         Broker N listens on P+N-1, the controller or ZooKeeper on P+9 (default 9092)
    --config FILE    Broker properties that add to or replace the defaults
    --proxied Q      Broker N also listens on P+N+2, and advertises that as Q+N-1
    --tiered         Turn tiered storage on, in a folder. It takes Kafka 3.6 to 3.9
    --owner PID      Stop the cluster when this process ends
  stop             Stop the cluster and delete its data
  stop-broker N    Shut one broker down; kill-broker N gives it no warning
  start-broker N   Start it again with the data it had
  pause-broker N   Freeze it with SIGSTOP; resume-broker N thaws it
  fetch            Download the jars and print their folder
  tool CLASS ...   Run a class of org.apache.kafka.tools, always from the newest version, for example
                   tool consumer.group.ConsumerGroupCommand --bootstrap-server ...

KAFKA_VERSION       For start, start-broker and fetch (default: 4.4.0). Kafka 2 runs with ZooKeeper
KAFKA_CLUSTER_DIR   Data, logs and process ids (default: cluster/ in the cache)
KAFKA_CACHE_DIR     The cache (default: ~/.cache/laglens-kafka)
KAFKA_JVM_FLAGS     Replaces the flags that favour a quick start over peak speed
TEXT
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${KAFKA_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/laglens-kafka}
dir=${KAFKA_CLUSTER_DIR:-$cache/cluster}
newest=4.4.0
version=${KAFKA_VERSION:-$newest}
if [ "${1:-}" = tool ]; then version=$newest; fi
libs=$cache/libs-$version-$(cksum <"$here/pom.xml" | cut -d' ' -f1)
read -ra jvm_flags <<<"${KAFKA_JVM_FLAGS:--Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC}"
logging=()
[[ $version == 4.* ]] || logging=("-Dlog4j.configuration=file:$here/log4j.properties")

die() {
  echo "cluster.sh: $*" >&2
  exit 1
}

has_zookeeper() { [[ $version == 2.* ]]; }

fetch() {
  [[ $version =~ ^[234]\.[0-9]+\.[0-9]+$ ]] || die "KAFKA_VERSION takes a release of Kafka 2, 3 or 4, such as 3.9.1."
  command -v java >/dev/null ||
    die "Java is missing. Install a JDK, version 17 or later (Debian: apt-get install default-jdk-headless)."
  [ -d "$libs" ] && return
  command -v mvn >/dev/null ||
    die "Maven is missing, and is needed once to download Kafka. Install it (Debian: apt-get install maven)."
  mkdir -p "$cache"
  local partial
  partial=$(mktemp -d "$cache/partial.XXXXXX")
  mvn -q -B -f "$here/pom.xml" -P "kafka-${version%%.*}" -Dkafka.version="$version" dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$partial" >&2 || {
    rm -rf "$partial"
    die "Maven could not download Kafka; its message is above."
  }
  # Another run may have finished the same download meanwhile.
  if [ -d "$libs" ]; then rm -rf "$partial"; else mv "$partial" "$libs"; fi
}

# A process id counts only while it is still that server: ids are reused.
pid_of() {
  local pid
  pid=$(cat "$dir/$1/pid" 2>/dev/null) || return 1
  [[ $(ps -ww -o args= -p "$pid") == *"$dir/$1/server.properties"* ]] && echo "$pid"
}

signal_broker() {
  local pid
  pid=$(pid_of "$2") || die "broker $2 is not running in $dir."
  kill "-$1" "$pid"
}

await_exit() {
  for _ in $(seq 600); do
    pid_of "$1" >/dev/null || return 0
    sleep 0.1
  done
  die "broker $1 did not stop within 60 s; see $dir/$1/log."
}

configure() {
  local id=$1 brokers=$2 port=$3 extra=$4 proxied=$5 tiered=$6
  local plain=PLAINTEXT://127.0.0.1:$((port + id - 1)) controller=127.0.0.1:$((port + 9))
  local roles=broker listeners=$plain advertised=$plain own
  if [ -n "$proxied" ]; then
    listeners+=,PROXIED://127.0.0.1:$((port + id + 2))
    advertised+=,PROXIED://127.0.0.1:$((proxied + id - 1))
  fi
  if has_zookeeper; then
    own=("broker.id=$id" "zookeeper.connect=$controller" zookeeper.session.timeout.ms=6000)
  else
    if [ "$id" = 1 ]; then
      roles=broker,controller
      listeners+=,CONTROLLER://$controller
    fi
    own=("node.id=$id" "process.roles=$roles" "controller.quorum.voters=1@$controller" controller.listener.names=CONTROLLER)
  fi
  if [ -n "$tiered" ]; then
    own+=(
      remote.log.storage.system.enable=true
      remote.log.storage.manager.class.name=org.apache.kafka.server.log.remote.storage.LocalTieredStorage
      "rsm.config.dir=$dir/$id/remote"
      inter.broker.listener.name=PLAINTEXT
      remote.log.metadata.manager.listener.name=PLAINTEXT
      rlmm.config.remote.log.metadata.topic.replication.factor=1
      rlmm.config.remote.log.metadata.topic.num.partitions=1
      log.initial.task.delay.ms=1000
      log.retention.check.interval.ms=1000
      remote.log.manager.task.interval.ms=1000
    )
  fi
  mkdir -p "$dir/$id"
  cat - "$extra" >"$dir/$id/server.properties" <<TEXT
$(printf '%s\n' "${own[@]}")
listeners=$listeners
advertised.listeners=$advertised
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs=$dir/$id/data
broker.rack=rack-$id
offsets.topic.replication.factor=$brokers
offsets.topic.num.partitions=$((brokers * 2))
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
share.coordinator.state.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
log.index.size.max.bytes=65536
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
TEXT
}

# launch FOLDER [CLASS]
launch() {
  : >"$dir/$1/log"
  java "${jvm_flags[@]}" -Dlog4j2.level=INFO -Dzookeeper.admin.enableServer=false "${logging[@]}" -cp "$libs/*" \
    "${2:-kafka.Kafka}" "$dir/$1/server.properties" </dev/null >>"$dir/$1/log" 2>&1 &
  echo $! >"$dir/$1/pid"
}

# Brokers wait for it by themselves.
launch_zookeeper() {
  mkdir -p "$dir/zookeeper"
  printf '%s\n' "dataDir=$dir/zookeeper/data" "clientPort=$1" clientPortAddress=127.0.0.1 forceSync=no \
    >"$dir/zookeeper/server.properties"
  launch zookeeper org.apache.zookeeper.server.ZooKeeperServerMain
}

await_ready() {
  for _ in $(seq 1200); do
    grep -qE 'Kafka Server started|KafkaServer id=[0-9]+\] started' "$dir/$1/log" && return
    kill -0 "$(cat "$dir/$1/pid")" 2>/dev/null || break
    sleep 0.1
  done
  grep -m 5 -E 'ERROR|Exception' "$dir/$1/log" >&2 || tail -n 20 "$dir/$1/log" >&2
  echo "cluster.sh: broker $1 did not start. If its port is taken, choose another with --port." >&2
  return 1
}

stop() {
  [ -e "$dir/1/server.properties" ] || return 0
  local id pid
  for id in 3 2 1 zookeeper; do
    if pid=$(pid_of "$id"); then kill -KILL "$pid"; fi
    await_exit "$id"
    rm -rf "${dir:?}/$id"
  done
  rmdir "$dir" 2>/dev/null || true
}

start() {
  local brokers=1 port=9092 extra=/dev/null owner='' proxied='' tiered='' id cluster_id addresses=''
  while [ $# -gt 0 ]; do
    case $1 in
      --brokers) brokers=${2:-} ;;
      --port) port=${2:-} ;;
      --config) extra=${2:-} ;;
      --proxied) proxied=${2:-} ;;
      --tiered) tiered=yes && shift && continue ;;
      --owner) owner=${2:-} ;;
      *) die "unknown option $1; see cluster.sh --help." ;;
    esac
    shift 2 || die "$1 needs a value."
  done
  [[ $brokers == [13] ]] || die "--brokers takes 1 or 3."
  [[ $port =~ ^[0-9]+$ && $proxied =~ ^[0-9]*$ ]] || die "--port and --proxied take a number."
  [ -r "$extra" ] || die "cannot read $extra."
  fetch
  for id in 1 2 3; do
    if pid_of "$id" >/dev/null; then die "a cluster is running in $dir. Run: cluster.sh stop"; fi
  done
  stop
  # Starts with a letter, so that the id is never taken for an option.
  cluster_id=${KAFKA_CLUSTER_ID:-A$(head -c 16 /dev/urandom | base64 | tr '+/' '-_' | cut -c 2-22)}
  if has_zookeeper; then launch_zookeeper $((port + 9)); fi
  for id in $(seq "$brokers"); do
    configure "$id" "$brokers" "$port" "$extra" "$proxied" "$tiered"
    has_zookeeper || java "${jvm_flags[@]}" -cp "$libs/*" kafka.tools.StorageTool format \
      -t "$cluster_id" -c "$dir/$id/server.properties" >"$dir/$id/log" 2>&1 ||
      die "could not format broker $id: $(cat "$dir/$id/log")"
    launch "$id"
    addresses+=${addresses:+,}127.0.0.1:$((port + id - 1))
  done
  if [ -n "$owner" ]; then
    (
      trap '' INT HUP
      while kill -0 "$owner" && [ -d "$dir/1" ]; do sleep 0.3; done
      stop
    ) </dev/null >/dev/null 2>&1 &
  fi
  for id in $(seq "$brokers"); do
    await_ready "$id" || { stop; exit 1; }
  done
  echo "$addresses"
}

command=${1:---help}
shift || true
case $command in
  start) start "$@" ;;
  stop) stop ;;
  stop-broker) signal_broker TERM "${1:?which broker?}" && await_exit "$1" ;;
  kill-broker) signal_broker KILL "${1:?which broker?}" && await_exit "$1" ;;
  start-broker)
    if pid_of "${1:?which broker?}" >/dev/null; then die "broker $1 is running already."; fi
    launch "$1" && await_ready "$1"
    ;;
  pause-broker) signal_broker STOP "${1:?which broker?}" ;;
  resume-broker) signal_broker CONT "${1:?which broker?}" ;;
  fetch) fetch && echo "$libs" ;;
  tool) fetch && exec java -cp "$libs/*" "org.apache.kafka.tools.${1:?which class?}" "${@:2}" ;;
  -h | --help) usage ;;
  *) usage >&2 && exit 2 ;;
esac
