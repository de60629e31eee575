#!/bin/bash
# Usage: check-hugepages.sh PROGRAM
# Lets `duering tune` reserve and mount real hugepages, fires a timer from them, and undoes it all.
set -euo pipefail
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
enter_private_mounts "$@"
duering=$1
sizes=(--timers 100000 --clients 16)
pool=/sys/kernel/mm/hugepages/hugepages-2048kB

[[ ! -e /var/lib/duering-tune ]] || fail "this host is tuned, and the check would undo that"
mount -t tmpfs -o mode=755 tmpfs /run
umount --all --types hugetlbfs

clean_up() {
    stop_daemon || true
    "$duering" destroy --force >/dev/null 2>&1 || true
    "$duering" tune --undo >/dev/null
}
trap clean_up EXIT

before=$(<$pool/nr_hugepages)
"$duering" tune --apply --only-hugepages --user root "${sizes[@]}"
free=$(<$pool/free_hugepages)

start_daemon "$duering" serve --hugepages require "${sizes[@]}"
(($(<$pool/free_hugepages) < free)) || fail "the daemon took no hugepage"
fire_timer "$duering"
[[ $("$duering" tune --only-hugepages --user root "${sizes[@]}") == *"Nothing to change"* ]] ||
    fail "tune wants more pages for an instance that has its own"
stop_daemon

if "$duering" tune --undo >/dev/null 2>&1; then fail "undo unmounted an instance's segment"; fi
"$duering" destroy
"$duering" tune --undo

[[ $(<$pool/nr_hugepages) == "$before" ]] || fail "the pool's size was not restored"
[[ ! -e /run/duering && ! -e /var/lib/duering-tune ]] || fail "undo left files behind"
echo "Fired from hugepages, and restored the host."
