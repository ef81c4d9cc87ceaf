#!/usr/bin/env bash
# Runs the core of the Kafka suite on older versions: 2.8 with ZooKeeper, 3.7 with tiered storage, and 3.9.
#
# usage: versions.sh [VERSION...]
set -euo pipefail
cd "$(dirname "$0")/../.."

core=(differential:: measuring:: members:: frozen:: stale:: diagnosing:: damaged:: resetting::the_undo resetting::skip_record
  history:: witness::classic harmless::a_new_cluster harmless::no_fetch transactions:: housekeeping::a_running
  housekeeping::a_deleted)

[ $# -gt 0 ] || set -- 2.8.2 3.7.2 3.9.1
for version; do
  echo "== Kafka $version" >&2
  KAFKA_VERSION=$version cargo test --test kafka -- "${core[@]}"
done
