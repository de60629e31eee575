#!/bin/bash
# check-metrics.sh PROGRAM RULES: promtool accepts the metrics, and the rules name only real ones.
set -euo pipefail
duering=$1
rules=$2
DUERING_DIR=$(mktemp -d -p /dev/shm)
export DUERING_DIR
trap '[ -z "${daemon-}" ] || { kill "$daemon"; wait; }; rm -rf "$DUERING_DIR"' EXIT

if "$duering" metrics >"$DUERING_DIR/down" 2>/dev/null; then
    echo "metrics exited 0 without a daemon" >&2
    exit 1
fi
grep -q '^duering_serving{.*} 0$' "$DUERING_DIR/down"
promtool check metrics <"$DUERING_DIR/down"

"$duering" serve --timers 4096 --hugepages off --state-dir "$DUERING_DIR/state" &
daemon=$!
for _ in $(seq 300); do
    "$duering" stat >/dev/null 2>&1 && break
    sleep 0.1
done
"$duering" arm --to 'desk:1@a+b' --after 1h --durable >/dev/null 2>&1
"$duering" arm --to orders --every 1ms >/dev/null 2>&1
"$duering" listen orders --count 20 >/dev/null
"$duering" metrics >"$DUERING_DIR/up"
promtool check metrics <"$DUERING_DIR/up"

grep -o 'duering_[a-z_]*' "$rules" | while read -r metric; do
    grep -q "^$metric{" "$DUERING_DIR/up" || { echo "no such metric: $metric" >&2; exit 1; }
done
sed -n 's/.*kind=~\?"\([^"]*\)".*/\1/p' "$rules" | tr '|' '\n' | while read -r kind; do
    grep -q "kind=\"$kind\"" "$DUERING_DIR/up" || { echo "no such anomaly: $kind" >&2; exit 1; }
done
echo "promtool accepts $(grep -vc '^#' "$DUERING_DIR/up") samples"
