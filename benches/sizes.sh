#!/usr/bin/env bash
# Measures what serve records of 200 busy groups, and the page that it gives for 2,000 groups.
#
# usage: sizes.sh [SAMPLES]    Default: 21, which takes five minutes.
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
need curl
set_up
samples=${1:-21}

# serve NUMBER OPTION...
serve() {
  "$work/laglens" serve --no-profile -b "$near" --listen "127.0.0.1:$((port + 14 + $1))" "${@:2}" 2>/dev/null &
  started+=($!)
}

say recording
stage topics busy 20 50 20 20 && stage groups busy 0 200 busy
"$work/stage" traffic "$near" busy 200 &
started+=($!)
sleep 10
serve 0 --since 0 --record "$work/changes"
serve 1 --since 0 --record "$work/whole" --record-whole
sleep $((15 * samples - 7))
kill "${started[@]}"
wait "${started[@]}" || true
started=()

# A day has 5,760 samples, of which every 121st is whole.
mean() { awk -v version="\"version\":$1" 'index($0, version) { bytes += length + 1; lines++ } END { print bytes / lines }' "$2"; }
awk -v whole="$(mean 1 "$work/whole")" -v changes="$(mean 2 "$work/changes")" 'BEGIN {
  print "| Recording | KB a sample | MB a day |\n|---|---|---|"
  mixed = (whole + 120 * changes) / 121
  printf "| default | %.1f | %.0f |\n| --record-whole | %.1f | %.0f |\n\n", mixed / 1e3, mixed * 5760 / 1e6, whole / 1e3, whole * 5760 / 1e6
}'

say serving
stage groups busy 200 2000 busy
page() { curl -sf --noproxy '*' "$@" "http://127.0.0.1:$((port + 14))/metrics"; }
megabytes() { wc -c | awk '{ printf "%.2f", $1 / 1e6 }'; }
printf '%s\n' '| --partition-series | Series | MB | MB with gzip |' '|---|---|---|---|'
for which in all kafka topics none; do
  serve 0 --since 0 --partition-series $which
  # The second sample brings the rates.
  sleep 22
  echo "| $which | $(page | grep -vc '^#') | $(page | megabytes) | $(page -H 'Accept-Encoding: gzip' | megabytes) |"
  kill "${started[-1]}" && wait "${started[-1]}"
done
