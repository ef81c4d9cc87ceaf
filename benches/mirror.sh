#!/usr/bin/env bash
# Times a look at a mirror of 10,000 partitions, with an hour of its offsets uncompacted. It prints a Markdown table.
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
need jq /usr/bin/time
set_up
target=$(KAFKA_CLUSTER_DIR=$work/target cluster start --port $((port + 20)) --owner $$)
trap 'KAFKA_CLUSTER_DIR=$work/target cluster stop; clean_up' EXIT
say staging
stage mirror "$target" 500 60

# row NAME ALIAS STATUS TOTAL_LAG COMMAND... It checks each answer, and prints the median of five runs.
row() {
  for _ in 1 2 3 4 5; do
    /usr/bin/time -f '%e %M' -o "$work/peak" "$work/laglens" "${@:5}" "mirror:$2" --mirror-to "$target" -b "$near" --no-profile --json >"$work/out" 2>"$work/notes"
    jq -e --arg status "$3" --argjson lag "$4" '.groups[0] | .status == $status and .total_lag == $lag' "$work/out" >/dev/null ||
      { say "$1 has a wrong answer" && exit 1; }
    cat "$work/peak"
  done | sort -n | awk -v name="$1" -v command="${*:5}" 'NR == 3 { printf "| %s | `%s` | %.1f | %.0f |\n", name, command, $1, $2 / 1024 }'
}

echo "| Mirror | Command | Seconds | Peak MB |"
echo "|---|---|---|---|"
row Healthy healthy ok 10000 describe
row Healthy healthy ok 10000 describe --no-age
row "Stopped ten minutes ago" stopped critical 110000 describe
