# shellcheck shell=bash
# What the checks that need root share. Each runs in a mount namespace of its own.

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

# Runs the calling script again where its mounts are private, and gone when it ends.
enter_private_mounts() {
    [[ $EUID == 0 ]] || fail "$0 needs root"
    [[ -n ${PRIVATE_MOUNTS:-} ]] || PRIVATE_MOUNTS=1 exec unshare --mount "$0" "$@"
    mount -t tmpfs -o mode=1777 tmpfs /dev/shm
    unset DUERING_DIR DUERING_NAME DUERING_OWNER NOTIFY_SOCKET
}

daemon=

# Usage: start_daemon COMMAND...
start_daemon() {
    local log=/dev/shm/daemon.log
    : >$log
    "$@" 2>>$log &
    daemon=$!
    for _ in {1..400}; do
        if grep serving $log; then return; fi
        kill -0 "$daemon" 2>/dev/null || break
        sleep 0.05
    done
    fail "the daemon did not come to serve: $(<$log)"
}

stop_daemon() {
    local pid=$daemon
    daemon=
    if [[ -n $pid ]]; then
        kill "$pid"
        wait "$pid"
    fi
}

# Usage: fire_timer [WRAPPER...] PROGRAM
fire_timer() {
    "$@" arm --to check --after 5ms --payload installed >/dev/null 2>&1 || fail "could not arm"
    [[ $("$@" listen check --count 1 --timeout 20s) == *installed* ]] || fail "no event came"
}
