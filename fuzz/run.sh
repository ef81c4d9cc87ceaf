#!/usr/bin/env bash
# Fuzzes parsers with libFuzzer. Needs cargo-fuzz, and the system's OpenSSL headers.
#
# usage: run.sh SECONDS [PARSER...]    Default: all. What fails is left in fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:?how many seconds for each parser?}
parsers=${*:2}

for parser in ${parsers:-limits properties jaas stores csv recording state backup addresses http offsets-topic responses batch spark mirror listing}; do
  corpus=fuzz/corpus/$parser
  mkdir -p "$corpus"
  find tests/fixtures -type f \( -path "*/parsers/$parser/*" -o -name "$parser-v*" \) -exec cp {} "$corpus" \;
  echo "== $parser" >&2
  # The parsers are safe Rust, so they need no sanitizer, and so no nightly compiler.
  PARSER=$parser cargo fuzz run --sanitizer none --codegen-units 16 parser "$corpus" -- -max_total_time="$seconds" -timeout=5 -verbosity=0 -print_final_stats=1
done
