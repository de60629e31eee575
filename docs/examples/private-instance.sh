# shellcheck shell=bash
# For scripts to source: an instance that no other program sees, and that ends with the script.

# start_private_instance DUERING [FLAG]... returns once the daemon serves.
start_private_instance() {
    instance_program=$1
    shift
    DUERING_DIR=$(mktemp -d /dev/shm/duering-private.XXXXXX)
    export DUERING_DIR DUERING_NAME=private-$$
    trap remove_private_instance EXIT
    "$instance_program" serve "$@" &
    until "$instance_program" clock >/dev/null 2>&1; do
        kill -0 $! 2>/dev/null || return 1
        sleep 0.05
    done
}

# Ends the script's other background jobs too.
remove_private_instance() {
    local job
    for job in $(jobs -pr); do
        kill "$job" 2>/dev/null || true
    done
    wait
    "$instance_program" destroy --force || true
    rm -rf "$DUERING_DIR"
}
