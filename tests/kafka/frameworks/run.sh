#!/usr/bin/env bash
# Runs consumer applications that are written on other people's frameworks and clients.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: run.sh COMMAND

  build             Fetch the dependencies and compile, into ~/.cache/laglens-tools/frameworks
  lint              Run the linter and the type checker of each language
  start HOST:PORT   Run every application against a new broker on loopback, for 15 minutes at most.
                    It prints "started" at second 0. The logs are in run-PORT/ in the cache
  spark HOST:PORT DIR
                    Run Spark's jobs against a broker on loopback, with their checkpoints in DIR
  mirror FILE       Run MirrorMaker 2 with these properties
  build-spark, build-mirror
                    Only fetch and compile those two

To add an application, give it a line in go/topics.go, a consumer in the folder of its framework,
and a line in tests/fixtures/frameworks/truth.toml.
TEXT
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/laglens-tools/frameworks
longest_run_seconds=900
declare -A running=()

die() {
  echo "run.sh: $*" >&2
  exit 1
}

# cached FOLDER RECIPE INPUT...: has the recipe fill a folder of the cache, unless its inputs are unchanged.
cached() {
  local folder=$cache/$1 recipe=$2 sum
  shift 2
  sum=$({ declare -f "$recipe" && cat "$@"; } | cksum)
  if [ "$(cat "$folder/.inputs" 2>/dev/null)" = "$sum" ]; then return; fi
  rm -rf "$folder"
  mkdir -p "$folder"
  "$recipe" "$folder" "$@" >&2
  echo "$sum" >"$folder/.inputs"
}

fetch_jars() { mvn -q -B -f "$2" dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$1"; }

# The two warnings left out are about the libraries' own jars: their manifests and their annotations.
compile_java() { javac -Xlint:all,-path,-classfile -Werror -proc:none -cp "${1%/*}/jars/*" -d "$1" "${@:3}"; }

compile_go() { go build -C "$here/go" -o "$1/applications" .; }

install_python() {
  python3 -m venv "$1"
  "$1/bin/pip" install -q --disable-pip-version-check -r "$2"
}

install_node() { cp "$2" "$1" && npm install --prefix "$1" --omit=dev --ignore-scripts --no-audit --no-fund; }

install_node_linters() { cp "$2" "$1" && npm install --prefix "$1" --include=dev --ignore-scripts --no-audit --no-fund; }

build_java() {
  cached "$1/jars" fetch_jars "$here/$1/pom.xml"
  cached "$1/classes" compile_java "$here/$1/pom.xml" "$here/$1"/*.java
}

build() {
  build_java spring
  build_java flink
  build_java reactive
  cached connect/jars fetch_jars "$here/connect/pom.xml"
  cached go compile_go "$here"/go/*
  cached python install_python "$here/python/requirements.txt"
  cached node install_node "$here/node/package.json"
}

lint() {
  checkstyle -c "$here/../applications/checkstyle.xml" "$here"/*/*.java
  build_java spring
  build_java flink
  build_java reactive
  build_java spark

  local unformatted
  unformatted=$(gofmt -l "$here/go")
  [ -z "$unformatted" ] || die "gofmt would change $unformatted"
  go vet -C "$here/go" ./...

  cached python-lint install_python "$here/python/requirements-lint.txt"
  local bin=$cache/python-lint/bin
  "$bin/ruff" check --no-cache "$here/python"
  "$bin/ruff" format --no-cache --check "$here/python"
  "$bin/mypy" --strict --config-file "$here/python/pyproject.toml" --cache-dir "$cache/python-lint/mypy" "$here/python"

  # Both tools look for packages beside the sources, so the sources go to the packages.
  cached node-lint install_node_linters "$here/node/package.json"
  cp "$here"/node/*js "$cache/node-lint"
  cd "$cache/node-lint"
  node_modules/.bin/eslint applications.js
  node_modules/.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --module node16 --target es2022 applications.js
}

# launch NAME COMMAND...
launch() {
  "${@:2}" </dev/null >"$1.log" 2>&1 &
  running[$!]=$1
}

# Nothing here is worth a clean shutdown, and some of the applications hang on purpose.
stop() {
  if [ ${#running[@]} -gt 0 ]; then kill -KILL "${!running[@]}" || true; fi
  wait
} 2>/dev/null

start() {
  [[ ${1:-} =~ ^(127\.0\.0\.1|localhost):[0-9]+$ ]] || die "start takes a broker on loopback, such as 127.0.0.1:9092."
  build
  export BOOTSTRAP=$1
  local work=$cache/run-${1#*:} pid
  local java=(java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "-Djava.io.tmpdir=$work")
  "$cache/go/applications" create
  rm -rf "$work"
  mkdir -p "$work"
  cd "$work"

  trap stop EXIT
  trap 'exit 0' TERM INT HUP
  launch clock sleep "$longest_run_seconds"
  launch flink "${java[@]}" -Xmx384m -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -cp "$cache/flink/classes:$cache/flink/jars/*" frameworks.Jobs
  launch connect "${java[@]}" -Xmx256m -Dlog4j2.level=INFO -cp "$cache/connect/jars/*" \
    org.apache.kafka.connect.cli.ConnectStandalone "$here/connect/worker.properties" "$here"/connect/*-sink.properties
  launch spring "${java[@]}" -Xmx192m -cp "$cache/spring/classes:$cache/spring/jars/*" frameworks.Listeners \
    "--spring.kafka.bootstrap-servers=$BOOTSTRAP"
  launch reactive "${java[@]}" -Xmx192m -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -cp "$cache/reactive/classes:$cache/reactive/jars/*" frameworks.Pipelines
  launch streams "$cache/python/bin/python" "$here/python/streams.py"
  launch go "$cache/go/applications" consume
  launch node env "NODE_PATH=$cache/node/node_modules" node "$here/node/applications.js"
  launch python "$cache/python/bin/python" "$here/python/applications.py"
  # It is the writer that waits for the consumers, and prints "started".
  "$cache/go/applications" write </dev/null 2>writer.log &
  running[$!]=writer

  # An application that dies by accident would make its recording a lie.
  while true; do
    for pid in "${!running[@]}"; do
      if kill -0 "$pid" 2>/dev/null; then continue; fi
      local name=${running[$pid]}
      unset "running[$pid]"
      if [ "$name" = clock ]; then exit 0; fi
      tail -n 20 "$name.log" >&2
      die "$name ended early; see $work/$name.log."
    done
    sleep 0.5
  done
}

spark() {
  build_java spark
  exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx768m \
    --add-opens=java.base/sun.nio.ch=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED \
    -cp "$cache/spark/classes:$cache/spark/jars/*" frameworks.Queries "$@"
}

build_mirror() { cached mirror/jars fetch_jars "$here/mirror/pom.xml"; }

mirror() {
  build_mirror
  exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx512m -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -cp "$cache/mirror/jars/*" org.apache.kafka.connect.mirror.MirrorMaker "$@"
}

case ${1:---help} in
  spark) spark "${@:2}" ;;
  mirror) mirror "${@:2}" ;;
  build-spark) build_java spark ;;
  build-mirror) build_mirror ;;
  build) build ;;
  lint) lint ;;
  start) start "${2:-}" ;;
  -h | --help) usage ;;
  *) usage >&2 && exit 2 ;;
esac
