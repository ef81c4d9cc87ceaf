#!/usr/bin/env bash
# Runs the core of the Kafka suite on older versions: 2.8 with ZooKeeper, 3.7 with tiered storage, and 3.9.
#
# usage: versions.sh [VERSION...]
set -euo pipefail
cd "$(dirname "$0")/../.."

core=(differential:: measuring:: members:: stale:: resetting::the_undo resetting::skip_record history:: transactions::
  harmless::a_new_cluster harmless::no_fetch housekeeping::a_running housekeeping::a_deleted
  stand_in::what_depends silence::a_producer_that_stopped)
# These take long, and depend little on the broker. So only the oldest version gets them too.
verdicts=(frozen:: diagnosing:: damaged:: witness::classic)

[ $# -gt 0 ] || set -- 2.8.2 3.7.2 3.9.1
for version; do
  echo "== Kafka $version" >&2
  tests=("${core[@]}")
  [[ $version != 2.* ]] || tests+=("${verdicts[@]}")
  KAFKA_VERSION=$version cargo test --test kafka -- "${tests[@]}"
done
