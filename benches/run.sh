#!/usr/bin/env bash
# Times laglens beside franz-go's kadm and Kafka's own tool, and prints Markdown tables.
#
# usage: run.sh [PART...]    Parts: small wide ages thousand members files huge realistic replicas. Default: all.
#
# BASELINE   Another binary of laglens, which is timed with default options beside the others
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
parts=" ${*:-small wide ages thousand members files huge realistic replicas} "
need hyperfine jq /usr/bin/time
set_up

start_proxy
libs=$(cluster fetch)

wants() { [[ $parts == *" $1 "* ]]; }
requests() { traffic | cut -d " " -f 1; }
peak_mb() { /usr/bin/time -f %M -o "$work/peak" "$@" >/dev/null 2>&1 && echo $((($(cat "$work/peak") + 512) / 1024)); }

# line TOOL BOOTSTRAP GROUP. Without a group, all groups.
line() {
  case $1 in
    default) echo "$work/laglens describe ${3:---all-groups} --no-profile -b $2" ;;
    baseline) echo "$BASELINE describe ${3:---all-groups} --no-profile -b $2" ;;
    table) echo "$(line default "$2" "$3") --no-age" ;;
    json) echo "$(line table "$2" "$3") --json" ;;
    kadm) echo "$work/peer $2 $3" ;;
    kafka) echo "java -cp $libs/* org.apache.kafka.tools.consumer.group.ConsumerGroupCommand --bootstrap-server $2" \
      "--describe --timeout 900000 ${3:+--group }${3:---all-groups}" ;;
  esac
}

# Group, topic, partition, commit, end and lag, from any of the tools' tables.
rows() { awk -v group="$1" '$2 ~ /^[0-9]+$/ && $4 ~ /^[0-9]+$/ { $0 = group " " $0 } $3 ~ /^[0-9]+$/ && $6 ~ /^[0-9]+$/ { print $1, $2, $3, $4, $5, $6 }' | sort; }

# timed ROUNDS RUNS COMMAND... The commands take turns, so that a drift of the machine hits all.
# Prints, for each, the median and the quartiles in milliseconds.
timed() {
  for _ in $(seq "$1"); do
    hyperfine -N --style none --runs "$2" --export-json "$work/round.json" "${@:3}" 2>/dev/null
    jq -c '[.results[].times]' "$work/round.json"
  done | jq -rs 'transpose[] | add | sort | . as $times | [0.5, 0.25, 0.75] | map($times[($times | length - 1) * . | round] * 1000) | @tsv'
}
shown() { awk '{ format = $1 < 100 ? "%.1f" : "%.0f"; printf format " (" format " to " format ")", $1, $2, $3 }' <<<"$1"; }
ratio() { awk '{ value = $1 / $4; printf value < 10 ? "%.2f" : "%.0f", value }' <<<"$1 $2"; }

# compare NAME GROUP ROUNDS RUNS KAFKA_RUNS
compare() {
  local name=$1 group=$2 tools=(kadm table json default ${BASELINE:+baseline}) index words tool began
  say "$name: checking that the tools agree, and warming up"
  set -f
  for tool in table kadm kafka; do
    began=$(date +%s%N)
    read -ra words <<<"$(line $tool "$near" "$group")"
    /usr/bin/time -f %M -o "$work/$tool.peak" "${words[@]}" >"$work/$tool.out" 2>/dev/null
    echo $((($(date +%s%N) - began) / 1000000)) >"$work/$tool.ms"
    rows "$group" <"$work/$tool.out" >"$work/$tool.rows"
    if ! [ -s "$work/$tool.rows" ] || ! cmp "$work/table.rows" "$work/$tool.rows" >&2; then say "$tool disagrees" && exit 1; fi
  done
  local here=() away=() on_loopback at_distance kafka
  for tool in "${tools[@]}"; do
    here+=("$(line "$tool" "$near" "$group")") away+=("$(line "$tool" "$far" "$group")")
  done
  timed "$3" $(($4 * 2)) "${here[@]}" >/dev/null
  say "$name: timing"
  mapfile -t on_loopback < <(timed "$3" "$4" "${here[@]}")
  mapfile -t at_distance < <(timed "$3" $((($4 + 3) / 4)) "${away[@]}")
  kafka=$(awk '{ print $1, $1, $1 }' "$work/kafka.ms")
  if [ "$5" -gt 1 ]; then kafka=$(timed 1 "$5" "$(line kafka "$near" "$group")"); fi
  for index in "${!tools[@]}"; do
    requests >/dev/null
    read -ra words <<<"${away[index]}" && "${words[@]}" >/dev/null 2>&1
    read -ra words <<<"${here[index]}"
    echo "| $name | ${tools[index]} | $(shown "${on_loopback[index]}") | $(shown "${at_distance[index]}") | $(peak_mb "${words[@]}") | $(requests) |"
  done >>"$work/times"
  echo "| $name | kafka | $(shown "$kafka") | | $(($(cat "$work/kafka.peak") / 1024)) | |" >>"$work/times"
  all() { echo "$(ratio "$1" "$2") / $(ratio "$1" "$3") / $(ratio "$1" "$4")"; }
  echo "| $name | $(all "$kafka" "${on_loopback[@]:1}") | $(all "${on_loopback[@]}") | $(all "${at_distance[@]}") |" >>"$work/ratios"
}

# ages NAME PREFIX PARTITIONS RECORDS BYTES RUNS
ages() {
  say "ages: $1"
  stage topics "$2" 1 "$3" "$4" "$5" && stage groups "$2" 0 1 "$2"
  local with=("$work/laglens" describe "$2-0" --no-profile -b "$near") times
  "${with[@]}" --json | jq -e '[.groups[].partitions[].age_seconds] | all(. > 0)' >/dev/null
  timed 1 "$6" "${with[*]}" >/dev/null
  mapfile -t times < <(timed 3 "$6" "${with[*]} --no-age" "${with[*]}")
  echo "| $1 | $(shown "${times[0]}") | $(shown "${times[1]}") | $(peak_mb "${with[@]}") |" >>"$work/ages"
}

# file NAME EXIT_CODE ARGUMENT... It notes the median of five runs.
file() {
  say "files: $1"
  local code
  for _ in 1 2 3 4 5; do
    code=0
    /usr/bin/time -q -f '%e %M' -o "$work/peak" "$work/laglens" "${@:3}" >/dev/null 2>&1 || code=$?
    [ "$code" = "$2" ] || { say "it gave exit code $code" && exit 1; }
    cat "$work/peak"
  done | sort -n | awk -v name="$1" 'NR == 3 { printf "| %s | %.2f | %.0f |\n", name, $1, $2 / 1024 }' >>"$work/files"
}

touch "$work"/{times,ratios,ages,files,replicas}
if wants small; then
  stage topics small 1 12 20 100 && stage groups small 0 1 small
  compare "1 group, 12 partitions" small-0 10 20 5
fi
if wants thousand || wants members || wants files || wants huge; then
  stage topics many 20 50 20 100 && stage groups many 0 1 many && stage clear && stage groups many 0 1000 many
fi
if wants thousand; then compare "1,000 groups of 50" "" 10 4 3; fi
if wants members; then
  "$work/stage" members "$near" many 100 >"$work/members" &
  started+=($!)
  for _ in $(seq 120); do grep -q ready "$work/members" || sleep 1; done
  compare "1,000 groups of 50, 100 with members" "" 10 4 1
  kill "${started[-1]}" && sleep 15
fi
if wants files; then
  stage groups many 1000 2000 many
  here=(--no-profile -b "$near")
  timed 1 40 "$(line table "$near" "")" >/dev/null
  "$work/laglens" reset-offsets --all-groups --all-topics --to-earliest --export "${here[@]}" >"$work/input" 2>/dev/null
  file "--from-file, an export of 100,000 rows" 0 reset-offsets --from-file "$work/input" "${here[@]}"
  seq -f 'Ann,Oslo,street %.0f,north' 400000 >"$work/input"
  file "--from-file, an unrelated CSV of 10 MB" 2 reset-offsets --from-file "$work/input" "${here[@]}"
  { echo '[' && seq -f '{"id":%.0f},' 12500000 && echo '{}]'; } >"$work/input"
  file "--undo, unrelated JSON of 200 MB" 2 reset-offsets --undo "$work/input" "${here[@]}"
  head -c 300000 /dev/zero | tr '\0' x >"$work/input"
  file "--command-config, a line of 300 KB" 0 describe many-0 --command-config "$work/input" "${here[@]}"
  seq -f 'k%.0f=1' 100000 >"$work/input"
  file "--command-config, 100,000 keys" 0 describe many-0 --command-config "$work/input" "${here[@]}"
  head -c 100000 /dev/zero | tr '\0' '\n' >"$work/input"
  file "--record, onto 100,000 blank lines" 0 describe many-0 --record "$work/input" "${here[@]}"
fi
if wants huge; then
  stage groups many 1000 10000 many
  compare "10,000 groups of 50" "" 5 1 1
fi
if wants ages; then
  ages "12 partitions" few 12 20 100 20
  ages "12 partitions, 5 MB unread on each" few-deep 12 5010 1000 20
  ages "1,000 partitions" lots 1000 20 100 4
  ages "1,000 partitions, 5 MB unread on each" lots-deep 1000 5010 1000 2
fi
if wants wide; then
  stage topics wide 1 5000 10 100 && stage groups wide 0 1 wide
  compare "1 group, 5,000 partitions" wide-0 10 4 3
fi
if wants realistic; then
  stage topics real 500 20 20 100 && stage groups real 0 1 real && stage clear && stage groups real 0 1000 real
  compare "1,000 groups over 10,000 partitions" "" 5 2 1
  stage topics more 500 20 20 100 && stage groups more 0 1000 more
  compare "2,000 groups over 20,000 partitions" "" 5 2 1
fi
if wants replicas; then
  say replicas
  stage triple triple 1 5000 2 100 && stage groups triple 0 1 triple
  for _ in $(seq 120); do
    "$work/laglens" replicas triple-0 --lagging --json --no-profile -b "$near" | jq -e '.complete and .replicas == []' >/dev/null && break
    sleep 1
  done
  for place in "loopback $near" "20 ms away $far"; do
    lines=("$(line table "${place##* }" triple-0)" "$(line default "${place##* }" triple-0)")
    lines+=("$work/laglens replicas triple-0 --no-profile -b ${place##* }")
    timed 2 20 "${lines[@]}" >/dev/null
    mapfile -t times < <(timed 10 4 "${lines[@]}")
    echo "| ${place% *} | $(shown "${times[0]}") | $(shown "${times[1]}") | $(shown "${times[2]}") |" >>"$work/replicas"
  done
fi

cat <<TEXT
The other tool's time divided by ours, as table / JSON / default:

| Work | Kafka's tool | kadm, loopback | kadm, 20 ms away |
|---|---|---|---|
$(cat "$work/ratios")

Milliseconds, as median (quartiles):

| Work | Tool | Loopback | 20 ms away | Peak MB | Requests |
|---|---|---|---|---|---|
$(cat "$work/times")

| Ages on | With --no-age | With ages | Peak MB |
|---|---|---|---|
$(cat "$work/ages")

| 5,000 partitions with three replicas | describe --no-age | describe | replicas |
|---|---|---|---|
$(cat "$work/replicas")

| Input | Seconds | Peak MB |
|---|---|---|
$(cat "$work/files")
TEXT
