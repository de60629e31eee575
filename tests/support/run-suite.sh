#!/bin/sh
# Runs a Criterion program: run-suite.sh PROGRAM [FILTER]. Fails if no test ran, which Criterion
# calls a success. One test runs at a time, because parallel runs lose their time limits.
set -eu

report=$(mktemp)
trap 'rm -f "$report"' EXIT

echo "  TEST  $1"
"$1" --jobs 1 --tap="$report" ${2:+--filter "$2"}
if ! grep '^ok' "$report" | grep -qv '# SKIP'; then
    echo "$1: no test ran" >&2
    exit 1
fi
