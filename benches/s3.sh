#!/usr/bin/env bash
# Times a look at a Spark checkpoint of 100 batches: in a folder, and in S3 from 20 ms away. It prints a Markdown table.
set -euo pipefail
# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
need jq hyperfine curl weed
set_up
store=$((port + 20)) delayed=$((port + 28))
mkdir -p "$work/store" "$work/job/offsets" "$work/job/commits" "$work/job/sources/0"
"$root/tests/kafka/s3.sh" "$work/store" "$store" >"$work/store.log" 2>&1 &
weed=$!
# SeaweedFS can take minutes to end by itself.
trap 'kill -KILL $weed; clean_up' EXIT
"$work/stage" delay "$delayed" "$store" 20 &
started+=($!)

say staging
cluster tool TopicCommand --bootstrap-server "$near" --create --topic events --partitions 1 >/dev/null
seq 200 | cluster tool ConsoleProducer --bootstrap-server "$near" --topic events
# The topic is written throughout. On a quiet one, a look waits a second to test the timestamps.
for record in $(seq 130); do echo "$record" && sleep 1; done | cluster tool ConsoleProducer --bootstrap-server "$near" --topic events &
producer=$!
sleep 100
first=$((($(date +%s) - 100) * 1000))
printf '\0v1\n{"events":{"0":0}}' >"$work/job/sources/0/0"
for batch in $(seq 0 99); do
  printf 'v1\n{"batchTimestampMs":%d}\n{"events":{"0":%d}}' $((first + 1000 * batch)) $((batch + 1)) >"$work/job/offsets/$batch"
  printf 'v1\n{}' >"$work/job/commits/$batch"
done
(cd "$work" && find job -type f) | while read -r file; do
  curl -sf --noproxy '*' -o /dev/null -T "$work/$file" "http://127.0.0.1:$((store + 1))/buckets/jobs/$file"
done

export AWS_ENDPOINT_URL=http://127.0.0.1:$delayed AWS_ACCESS_KEY_ID=reader AWS_SECRET_ACCESS_KEY=s3-secret
echo "| Command | Folder, ms | S3, ms |"
echo "|---|---|---|"
for command in describe diagnose history; do
  line="$work/laglens $command -b $near --no-profile --json --spark-checkpoint"
  $line s3://jobs/job | jq -e '.groups[0].partitions[0].committed_offset == 100' >/dev/null || { say "$command has a wrong answer" && exit 1; }
  timed 3 3 "$line $work/job" "$line s3://jobs/job" | awk -v name="$command" '{ ms[NR] = $1 } END { printf "| `%s` | %.0f | %.0f |\n", name, ms[1], ms[2] }'
done
wait $producer
