#!/bin/sh
# Runs a Criterion program: run-suite.sh PROGRAM [FILTER]. Fails if no test ran, which Criterion
# calls a success. One test runs at a time, because parallel runs lose their time limits.
set -eu

# Sandboxes are made in here, so that even a test that crashes leaves none behind.
DUERING_TEST_ROOT=$(mktemp -d /dev/shm/duering-tests.XXXXXX)
export DUERING_TEST_ROOT
trap 'rm -rf "$DUERING_TEST_ROOT"' EXIT
trap 'exit 1' HUP INT TERM
chmod 711 "$DUERING_TEST_ROOT"
report=$DUERING_TEST_ROOT/report.tap

echo "  TEST  $1"
"$1" --jobs 1 --tap="$report" ${2:+--filter "$2"}
if ! grep '^ok' "$report" | grep -qv '# SKIP'; then
    echo "$1: no test ran" >&2
    exit 1
fi
