#!/usr/bin/env bash
# Times laglens with default options beside franz-go's kadm and Kafka's own tool, and prints Markdown tables.
#
# usage: run.sh [PART...]    Parts: one mixed thousand stopped wide deep files. Default: all.
#
# BASELINE   Another binary of laglens, which is timed beside the others
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
parts=" ${*:-one mixed thousand stopped wide deep files} "
need hyperfine jq /usr/bin/time
set_up
start_proxy
libs=$(cluster fetch)

wants() { [[ $parts == *" $1 "* ]]; }

# line TOOL BOOTSTRAP GROUP. Without a group, all groups.
line() {
  local words="${3:+describe }${3:-groups} --no-profile -b $2"
  case $1 in
    default) echo "$work/laglens $words" ;;
    no-age) echo "$work/laglens $words --no-age" ;;
    baseline) echo "$BASELINE $words" ;;
    baseline-no-age) echo "$BASELINE $words --no-age" ;;
    rows) echo "$work/laglens describe ${3:---all-groups} --no-profile -b $2 --no-age" ;;
    kadm) echo "$work/peer $2 $3" ;;
    kafka) echo "java -cp $libs/* org.apache.kafka.tools.consumer.group.ConsumerGroupCommand --bootstrap-server $2" \
      "--describe --timeout 900000 ${3:+--group }${3:---all-groups}" ;;
  esac
}

# Group, topic, partition, commit, end and lag, from any of the tools' tables.
rows() { awk -v group="$1" '$2 ~ /^[0-9]+$/ && $4 ~ /^[0-9]+$/ { $0 = group " " $0 } $3 ~ /^[0-9]+$/ && $6 ~ /^[0-9]+$/ { print $1, $2, $3, $4, $5, $6 }' | sort; }

shown() { awk '{ format = $1 < 100 ? "%.1f" : "%.0f"; printf format " (" format " to " format ")", $1, $2, $3 }' <<<"$1"; }
ratio() { awk '{ value = $1 / $4; printf value < 10 ? "%.2f" : "%.0f", value }' <<<"$1 $2"; }

# agree GROUP TOOL... All must give the same lags. Each one's milliseconds are noted.
agree() {
  local tool words began
  for tool in rows "${@:2}"; do
    began=$(date +%s%N)
    read -ra words <<<"$(line "$tool" "$near" "$1")"
    "${words[@]}" >"$work/$tool.out" 2>/dev/null
    echo $((($(date +%s%N) - began) / 1000000)) >"$work/$tool.ms"
    rows "$1" <"$work/$tool.out" >"$work/$tool.rows"
    if ! [ -s "$work/$tool.rows" ] || ! cmp "$work/rows.rows" "$work/$tool.rows" >&2; then say "$tool disagrees" && exit 1; fi
  done
}

# compare NAME GROUP STOPPED ROUNDS RUNS [kafka] So many groups must be found to have stopped.
compare() {
  local name=$1 group=$2 staged_at=$SECONDS tools=(kadm default no-age ${BASELINE:+baseline baseline-no-age})
  local here=() away=() on_loopback at_distance index words tool
  say "$name: checking that the tools agree, and warming up"
  set -f
  echo - >"$work/kafka.ms"
  agree "$group" kadm "${@:6}"
  for tool in "${tools[@]}"; do
    here+=("$(line "$tool" "$near" "$group")") away+=("$(line "$tool" "$far" "$group")")
  done
  while ((SECONDS < staged_at + AGE_OF_STOPS)); do timed 1 "$5" "${here[@]:0:2}" >/dev/null; done
  read -ra words <<<"${here[1]}"
  "${words[@]}" --json | jq -e --argjson count "$3" \
    '[.groups[] | select(.findings[0].code == "consumer-stopped" and .last_commit_at)] | length == $count' >/dev/null
  say "$name: timing"
  timed 1 "$5" "${here[@]}" >/dev/null
  mapfile -t on_loopback < <(timed "$4" "$5" "${here[@]}")
  mapfile -t at_distance < <(timed "$4" $((($5 + 3) / 4)) "${away[@]}")
  for index in "${!tools[@]}"; do
    read -ra words <<<"${here[index]}"
    echo "| $name | ${tools[index]} | $(shown "${on_loopback[index]}") | $(shown "${at_distance[index]}") | $(peak_mb "${words[@]}") |" \
      "$(ratio "${on_loopback[0]}" "${on_loopback[index]}") | $(ratio "${at_distance[0]}" "${at_distance[index]}") |"
  done | tee -a "$work/times" >&2
  echo "| $name | Kafka's tool, once | $(cat "$work/kafka.ms") | | | | |" >>"$work/times"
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

touch "$work"/{times,files}
if wants one; then
  stage topics one 1 20 20 100 && stage groups one 0 1 one
  compare "1 stopped group of 20 partitions" one-0 1 10 20 kafka
fi
if wants mixed; then
  new_brokers
  stage topics mixed 500 20 20 100 && stage groups stopped 0 300 mixed && stage "done" "done" 300 1000 mixed
  compare "1,000 groups over 10,000 partitions, 300 stopped" "" 300 8 4 kafka
fi
if wants thousand || wants stopped || wants files; then
  new_brokers
  stage topics many 20 50 20 100 && stage groups many 0 1000 many
fi
if wants thousand; then compare "1,000 stopped groups of 50" "" 1000 8 4 kafka; fi
if wants files; then
  stage groups many 1000 2000 many
  here=(--no-profile -b "$near")
  timed 1 40 "$(line rows "$near" "")" >/dev/null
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
if wants stopped; then
  new_brokers
  stage topics many 20 50 20 100 && stage groups many 0 10000 many
  compare "10,000 stopped groups of 50" "" 10000 7 1
fi
if wants wide; then
  new_brokers
  stage topics wide 1 5000 10 100 && stage groups wide 0 1 wide
  compare "1 stopped group of 5,000 partitions" wide-0 1 8 4 kafka
fi
if wants deep; then
  new_brokers
  stage topics deep 1 200 2010 1000 && stage groups deep 0 1 deep
  compare "1 stopped group of 200 partitions, 2 MB unread on each" deep-0 1 5 2
fi

cat <<TEXT
Milliseconds, as median (quartiles), and kadm's time divided by each tool's:

| Work | Tool | Loopback | 20 ms away | Peak MB | Ratio on loopback | Ratio 20 ms away |
|---|---|---|---|---|---|---|
$(cat "$work/times")

| Input | Seconds | Peak MB |
|---|---|---|
$(cat "$work/files")
TEXT
