#!/usr/bin/env bash
# Follows the memory of watch and serve, while groups come and go and the cluster is cut off again and again.
# Prints the resident kilobytes after every 25 outages. Linux only.
#
# OUTAGES    How many there are (default: 200)
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
set_up

stage topics churn 4 12 20 100 && stage groups steady 0 20 churn
"$work/stage" churn "$near" churn &
started+=($!)
start_proxy
options=(--no-profile --age --interval 100ms --timeout 1s --window 3s -b "$far")
"$work/laglens" watch --json "${options[@]}" >/dev/null 2>&1 &
watch=$!
"$work/laglens" serve --listen "127.0.0.1:$((port + 14))" "${options[@]}" 2>/dev/null &
serve=$!
started=("$watch" "$serve" "${started[@]}")

resident() { awk '/VmRSS/ { print $2 }' "/proc/$1/status"; }
scrape() (exec 3<>"/dev/tcp/127.0.0.1/$((port + 14))" && printf 'GET /metrics HTTP/1.1\r\n\r\n' >&3 && cat <&3)
await_complete() {
  for _ in $(seq 600); do
    sleep 0.1
    if [[ $(scrape 2>/dev/null) == *"laglens_complete $1"* ]]; then return; fi
  done
  say "laglens_complete did not become $1 within a minute" && exit 1
}

await_complete 1
sleep 30
echo "outages watch serve"
echo "0 $(resident "$watch") $(resident "$serve")"
for outage in $(seq "${OUTAGES:-200}"); do
  kill "${started[-1]}"
  unset 'started[-1]'
  await_complete 0
  start_proxy
  await_complete 1
  if ((outage % 25 == 0)); then echo "$outage $(resident "$watch") $(resident "$serve")"; fi
done
