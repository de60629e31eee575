#!/bin/sh
# Checks that includes are written from the root and point downward only.
set -eu
status=0

# forbid FOLDER RULE MATCHING [EXCEPT] reports the folder's includes that match, but for exceptions.
forbid() {
    if grep -rnE --include='*.[ch]' "^\s*#\s*include\s*($3)" "$1" | grep -vE "${4:-^$}" >&2; then
        echo "include order: $1 $2" >&2
        status=1
    fi
}

forbid core 'includes only itself' '"|<duering' '"core/'
forbid core 'makes no system call' '<(sys/|linux/|unistd|fcntl|pthread|signal|sched|poll)'
forbid tuning 'includes only itself and the system' '"|<duering' '"tuning/'
forbid shm 'includes only itself and core' '"' '"(shm|core)/'
forbid shm 'keeps DPDK in segment/ring.c' '<rte_' '^shm/segment/ring\.c:'
forbid shm/include 'exposes only standard headers' '.' '<std'
forbid io 'includes only itself, shm, core and tuning' '"' '"(io|shm|core|tuning)/'
if [ -d io/python ]; then
    forbid io/python 'uses only duering.h' '"' '"io/python/'
fi
forbid . 'writes no relative include' '["<][^">]*\.\./'
exit $status
