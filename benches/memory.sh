#!/usr/bin/env bash
# Follows the memory of watch and serve over 2,000 samples, while groups come and go and a
# broker restarts. Prints the resident kilobytes after every 250. Linux only.
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
set_up

stage topics churn 4 12 20 100 && stage groups steady 0 20 churn
"$work/stage" churn "$near" churn &
started+=($!)
options=(--no-profile --verbose --age --interval 100ms --window 3s -b "$near")
"$work/laglens" watch --json "${options[@]}" >/dev/null 2>"$work/watch" &
watch=$!
"$work/laglens" serve --listen "127.0.0.1:$((port + 14))" "${options[@]}" 2>"$work/serve" &
serve=$!
started+=("$watch" "$serve")

samples() { grep -c 'members read' "$work/$1" || true; }
resident() { awk '/VmRSS/ { print $2 }' "/proc/$1/status"; }
scrape() (exec 3<>"/dev/tcp/127.0.0.1/$((port + 14))" && printf 'GET /metrics HTTP/1.1\r\n\r\n' >&3 && cat <&3)
echo "samples watch serve"
for mark in $(seq 250 250 2000); do
  while [ "$(samples watch)" -lt "$mark" ] || [ "$(samples serve)" -lt "$mark" ]; do
    sleep 0.5
    kill -0 "$watch" "$serve"
    scrape >/dev/null
  done
  echo "$mark $(resident "$watch") $(resident "$serve")"
  if [ "$mark" = 750 ]; then cluster stop-broker 2 && cluster start-broker 2; fi
done
