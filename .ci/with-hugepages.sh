#!/bin/bash
# As root: runs a command with 256 more hugepages, and a hugetlbfs mount that only it sees.
set -euo pipefail

pool=/proc/sys/vm/nr_hugepages
before=$(cat $pool)
mount_point=$(mktemp -d)
trap 'echo "$before" >$pool; rmdir "$mount_point"' EXIT

echo $((before + 256)) >$pool
# shellcheck disable=SC2016 # the inner shell expands these
unshare --mount sh -c 'mount -t hugetlbfs -o mode=1777 none "$0" && exec "$@"' "$mount_point" "$@"
