#!/bin/bash
# Runs demo.c's three processes on a private instance: demo.sh DUERING DEMO
set -euo pipefail
# shellcheck source=docs/examples/private-instance.sh
. "$(dirname "$0")/private-instance.sh"

start_private_instance "$1" --timers 100000 --clients 8
echo
echo "A gateway sends orders and arms a timeout for each. An exchange acknowledges most by"
echo "cancelling that timer. A third process sleeps in due_wait and gets the rest."
echo
"$2" risk &
risk=$!
"$2" gateway | "$2" exchange
wait "$risk"
echo
