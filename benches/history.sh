#!/usr/bin/env bash
# Times the history command on an hour of a group of 50 partitions. It prints a Markdown table.
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
need jq /usr/bin/time
# Compaction would leave less to read.
broker_properties=(offsets.topic.replication.factor=1 log.cleaner.min.compaction.lag.ms=86400000)
set_up
start_proxy
stage topics first 1 1 1 1 && stage groups first 0 1 first

minutes_covered() { jq '.window_seconds / 60' "$work/out"; }

# timed BOOTSTRAP ARGUMENT... It prints the seconds, peak MB and minutes covered of the median of five runs.
timed() {
  for _ in 1 2 3 4 5; do
    /usr/bin/time -f '%e %M' -o "$work/peak" "$work/laglens" "${@:2}" --json --no-profile -v -b "$1" >"$work/out" 2>"$work/steps"
    echo "$(cat "$work/peak") $(minutes_covered)"
  done | sort -n | awk 'NR == 3 { printf "%.1f | %.0f | %.0f", $1, $2 / 1024, $3 }'
}

# row NAME ARGUMENT...
row() {
  say "$1"
  local here away searches
  timed "$near" "${@:2}" >/dev/null
  here=$(timed "$near" "${@:2}")
  traffic >/dev/null
  away=$(timed "$far" "${@:2}")
  searches=$(awk '/searched by time/ { sum += $NF } END { print sum }' "$work/steps")
  echo "| $1 | $here | $away | $(traffic | awk '{ printf "%.0f | %.0f", $1 / 5, $2 / 5 / 1e6 }') | $searches |" >>"$work/rows"
}

for work_load in "alone 0 none" "million 28 1,008,000" "ten-million 280 10,080,000"; do
  read -r group others commits <<<"$work_load"
  say "staging $group"
  end=$(stage past "$group" "$others")
  row "$commits" history "$group" --until "$end"
  if [ "$others" -lt 100 ]; then
    jq -e '[.groups[0].events[] | select(.partition == 7) | .kind] == ["stalled", "resumed"]' "$work/out" >/dev/null
  fi
done

cat <<TEXT
| Others' commits | Seconds | Peak MB | Minutes covered | 20 ms away: seconds | Peak MB | Minutes covered | Requests | MB received | Searches |
|---|---|---|---|---|---|---|---|---|---|
$(cat "$work/rows")
TEXT
