#!/usr/bin/env bash
# Times each reading command in each format with default options, on a small cluster and on a large one. The large one
# is also reached over TLS with SCRAM. It prints a Markdown table.
#
# HOLD   Keep the large cluster for this many seconds afterwards, to profile against it
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
need hyperfine jq curl keytool script /usr/bin/time
build

password=not-a-secret
keytool -genkeypair -keyalg EC -alias broker -dname CN=broker -ext san=ip:127.0.0.1 -keystore "$work/broker.p12" -storepass $password
keytool -exportcert -rfc -alias broker -file "$work/broker.pem" -keystore "$work/broker.p12" -storepass $password
login=org.apache.kafka.common.security.scram.ScramLoginModule
# The second listener is the secure one, and advertises its own port.
advertised_port=$((port + 3))
broker_properties=(
  "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:SASL_SSL"
  "ssl.keystore.location=$work/broker.p12" "ssl.keystore.password=$password"
  listener.name.proxied.sasl.enabled.mechanisms=SCRAM-SHA-512
  "listener.name.proxied.scram-sha-512.sasl.jaas.config=$login required;"
)
printf '%s\n' security.protocol=SASL_SSL sasl.mechanism=SCRAM-SHA-512 "ssl.ca.location=$work/broker.pem" \
  "sasl.jaas.config=$login required username=\"bench\" password=\"$password\";" >"$work/secure.properties"

commands=(
  "groups" "groups --json" "groups -o csv" "groups -o prometheus" "groups --list"
  "describe stopped-0" "describe stuck-0" "describe stuck-0 --members" "describe busy-0 --json"
  "describe --all-groups" "--describe --all-groups"
  "diagnose stuck-0" "diagnose --all-groups" "diagnose --all-groups --json"
  "check busy-0" "check --all-groups" "wait done-0" "topic events-0" "topic events-0 --json" "replicas"
  "history busy-0" "history done-0 --json" "history stuck-0 -o html" "history --all-groups"
  "watch --count 1" "watch --count 1 --json"
)

# prepare TOPICS GROUPS Of the groups, a seventh have stopped, a fiftieth are stuck, and a fiftieth are at work.
prepare() {
  new_brokers
  local few=$((($2 + 49) / 50))
  stage triple events "$1" 12 30 400
  stage topics busy 2 12 20 20
  stage "done" "done" 0 $(($2 - $2 / 7 - 2 * few)) events
  stage groups stopped 0 $(($2 / 7)) events && stage groups stuck 0 $few events
  local staged_at=$SECONDS
  join stuck $few
  "$work/stage" traffic "$near" busy $few &
  started+=($!)
  cluster tool ConfigCommand --bootstrap-server "$near" --alter --entity-type users --entity-name bench \
    --add-config "SCRAM-SHA-512=[password=$password]" >/dev/null
  while ((SECONDS < staged_at + AGE_OF_STOPS)); do "$work/laglens" describe --all-groups --age --no-profile -b "$near" >/dev/null 2>&1 || true; done
}

median() { timed 1 "$@" | awk '{ printf "%.0f", $1 }'; }

# measure FILE OPTION... It writes a line for each row of the table.
measure() {
  local command words address=127.0.0.1:$((port + 14)) many one peak
  for command in "${commands[@]}"; do
    read -ra words <<<"$command"
    # A wrong option would look fast.
    "$work/laglens" "${words[@]}" "${@:2}" >/dev/null 2>&1 || [ $? != 2 ] || { say "$command failed" && exit 1; }
    peak=$(peak_mb "$work/laglens" "${words[@]}" "${@:2}")
    echo "$(median 5 "$work/laglens $command ${*:2}") | $peak"
  done >"$1"
  # A later frame of watch is the difference between eleven frames and one. script gives it a terminal.
  one=$(median 3 "script -qec 'stty rows 50 cols 120; TERM=xterm $work/laglens watch --count 1 ${*:2}' /dev/null")
  many=$(median 3 "script -qec 'stty rows 50 cols 120; TERM=xterm $work/laglens watch --count 11 --interval 1ms ${*:2}' /dev/null")
  echo "$(((many - one) / 10)) | -" >>"$1"
  "$work/laglens" serve --listen "$address" "${@:2}" 2>/dev/null &
  started+=($!)
  for _ in $(seq 60); do curl -sf --noproxy '*' "http://$address/metrics" | grep '^laglens_complete 1' >/dev/null && break; sleep 0.5; done
  echo "$(median 5 "curl -sf --noproxy * --compressed http://$address/metrics") |" \
    "$(awk '/VmHWM/ { printf "%.0f", $2 / 1024 }' "/proc/${started[-1]}/status")" >>"$1"
  kill "${started[-1]}"
}

say the small cluster
prepare 6 20
measure "$work/small" --no-profile -b "$near"
kill "${started[@]}" 2>/dev/null || true

say the large cluster
prepare 200 3000
measure "$work/large" --no-profile -b "$near"
secure=(--no-profile -b "127.0.0.1:$advertised_port" --command-config "$work/secure.properties")
timed 1 100 "$work/laglens groups ${secure[*]}" >/dev/null
measure "$work/secure" "${secure[@]}"

printf '%s\n' '| Command | 20 groups, ms | 3,000 groups, ms | Peak MB | With TLS and SCRAM, ms |' '|---|---|---|---|---|'
printf '%s\n' "${commands[@]}" "A later frame of watch" "A scrape of serve" |
  paste -d '|' - "$work"/{small,large,secure} | awk -F ' *[|] *' '{ printf "| %s | %s | %s | %s | %s |\n", $1, $2, $4, $5, $6 }'
sleep "${HOLD:-0}"
