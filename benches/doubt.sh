#!/usr/bin/env bash
# Times the commands that read the past of groups in doubt, and checks every answer. It prints a Markdown table,
# and exits 1 if an answer was wrong. A missed target is only shown, since that depends on the machine.
#
# CASES      Which of these to run (default: 1 2 3 4 5)
#              1  No group is in doubt             4  Ten of 1,000 groups have stopped
#              2  100 groups commit once a minute  5  A group of 3,000 partitions has stopped
#              3  One group is stuck
# SCALE      Multiplies the groups of cases 1, 2 and 4 (default: 1). A fraction like 0.1 gives a quick trial
# LAGLENS    The binary to measure (default: a new release build)
# BASELINE   Another binary, which takes turns with it in case 1
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
need jq /usr/bin/time ${BASELINE:+"$BASELINE"}
cases=${CASES:-1 2 3 4 5} scale=${SCALE:-1}
if ! [[ $cases =~ ^[1-5]([\ ,]+[1-5])*$ && $scale =~ ^[0-9]*\.?[0-9]+$ && $scale =~ [1-9] ]]; then
  echo "CASES takes numbers from 1 to 5, and SCALE a number above 0." >&2 && exit 2
fi
# Compaction would leave less to read.
broker_properties=(offsets.topic.replication.factor=1 log.cleaner.min.compaction.lag.ms=86400000)
build

scaled() { jq -n "$1 * $scale | ceil"; }

# prepare SECONDS GROUPS PARTITIONS KIND COUNT
# Each case has a new cluster, since an offsets topic can be back-dated only while it holds nothing newer.
prepare() {
  groups=$2 partitions=$3 kind=$4 odd=$5
  new_brokers
  say "case $number: staging $groups groups of $partitions partitions"
  coproc stager { exec "$work/stage" doubt "$near" "$@"; }
  started=("$!")
}

# Time passes between looks, so the healthy groups commit and all topics get a record before each.
catch_up() { echo >&"${stager[1]}" && read -r -u "${stager[0]}"; }

# It prints what is wrong with the last answer. The past must have been read for the odd groups, and for no others.
faults() {
  jq -r --arg kind "$kind" --argjson groups "$groups" --argjson odd "$odd" '
    def is_odd: .group | startswith($kind + "-");
    def none(condition; $text): [.groups[] | select(condition)] | select(length > 0)
      | "\(length) \($text), such as \(.[0] | {group, status, age_seconds, last_commit_at, rules: [.findings[]?.rule]})";
    (select(.complete | not) | "it is incomplete: \(.errors[:1])"),
    (select([(.groups | length), ([.groups[] | select(is_odd)] | length)] != [$groups, $odd]) | "it lists \(.groups | length) groups"),
    none(.status != if is_odd and $kind != "slow" then "critical" else "ok" end; "have the wrong status"),
    none(is_odd and .last_commit_at == null; "in doubt have no last commit"),
    none((is_odd | not) and .last_commit_at != null; "not in doubt had their past read")' "$work/out"
  [ -s "$work/out" ] || echo "there is no answer: $(tail -n 1 "$work/steps")"
  if [ "$odd" = 0 ]; then grep '__consumer_offsets read' "$work/steps" || true; fi
}

# It prints the most seconds since a group in doubt committed, which shows how far a case has aged while it was staged.
silence() {
  jq 'def seconds: .[:19] + "Z" | fromdate;
    (.taken_at | seconds) as $now | [.groups[].last_commit_at // empty | $now - seconds] | max // 0' "$work/out"
}

# look LABEL BINARY ARGUMENT... It notes the milliseconds, the peak kilobytes, the silence and the bytes of offsets topic.
look() {
  catch_up
  local began=${EPOCHREALTIME/[.,]/} ended
  /usr/bin/time -q -f %M -o "$work/peak" "${@:2}" --json --no-profile -v -b "$near" >"$work/out" 2>"$work/steps" ||
    echo "it gave exit code $?" >>"$work/$1.faults"
  ended=${EPOCHREALTIME/[.,]/}
  faults >>"$work/$1.faults"
  echo "$(((ended - began) / 1000)) $(cat "$work/peak") $(silence)" \
    "$(awk '/__consumer_offsets read/ { sum += $NF } END { print sum + 0 }' "$work/steps")" >>"$work/$1.runs"
}

# row NAME TARGET ARGUMENT... Three looks warm the brokers, and five are timed. All are checked.
row() {
  local labels=(laglens) label answer run
  local -A binaries=([laglens]=$work/laglens [baseline]=${BASELINE:-})
  if [ "$number" = 1 ] && [ -n "${BASELINE:-}" ]; then labels+=(baseline); fi
  rm -f "$work"/*.runs "$work"/*.faults
  for run in {1..8}; do
    for label in "${labels[@]}"; do look "$label" "${binaries[$label]}" "${@:3}"; done
    if [ "$run" = 1 ]; then say "case $number: timing $3"; fi
  done
  for label in "${labels[@]}"; do
    answer=right
    if [ -s "$work/$label.faults" ]; then
      answer=WRONG
      sed "s/^/case $number, $label $3: /; 6q" "$work/$label.faults" >&2
    fi
    echo "| $number. $1 | $groups of $partitions | $label $3 | $answer | $(tail -n 5 "$work/$label.runs" | sort -n | awk '
      { ms[NR] = $1; if ($2 > peak) peak = $2 }
      NR == 3 { wait = $3 ? sprintf("%.0f", $3) : "-"; bytes = $4 }
      END { printf "%d (%d to %d) | %.0f | %s | %.1f", ms[3], ms[1], ms[5], peak / 1024, wait, bytes / 1e6 }') | $2 |"
  done | tee -a "$work/rows" >&2
}

for number in ${cases//,/ }; do
  case $number in
    1)
      prepare 10 "$(scaled 1000)" 50 slow 0
      row "None in doubt" "as the baseline" groups
      ;;
    2)
      prepare 360 "$(scaled 1000)" 12 slow "$(scaled 100)"
      row "$odd commit once a minute" "1 s" groups
      ;;
    3)
      prepare 360 1 12 stuck 1
      row "One is stuck" "300 ms" describe stuck-0
      ;;
    4)
      # More groups have fewer partitions each, so that the offsets topic stays at about 300 MB.
      prepare 360 "$(scaled 1000)" "$(jq -n "[50, 50 / $scale] | min | ceil")" stopped "$(scaled 10)"
      row "$odd stopped" "3 s, 150 MB" groups
      ;;
    5)
      prepare 360 1 3000 stopped 1
      row "A wide one has stopped" "3 s, 150 MB" describe stopped-0
      row "A wide one has stopped" "3 s, 150 MB" groups
      ;;
  esac
  say "case $number: the brokers hold $(du -sm "$KAFKA_CLUSTER_DIR" | cut -f 1) MB, and $SECONDS s have passed"
  kill "${started[@]}"
  wait "${started[@]}" || true
done

cat <<TEXT
Milliseconds are the median (and range) of five runs, and peak MB the most of any. Groups share up to 20 topics.

| Case | Groups of partitions | Command | Answer | Milliseconds | Peak MB | Seconds since the commit | Offsets topic read, MB | Target at scale 1 |
|---|---|---|---|---|---|---|---|---|
$(cat "$work/rows")
TEXT
if grep -q WRONG "$work/rows"; then exit 1; fi
